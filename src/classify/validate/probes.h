/* Probes are labels that a fold sets aside while it trains on the rest of their field. They show how often a
 * method is right near its labels. */
#pragma once

#include "classify/samples/samples.h"
#include "labels/folds.h"

/* At most one in this many labels is a probe, apart from one more in each class. */
enum { CBL_PROBE_EVERY = 10 };

/* Moves some of the `*train_count` samples at `train` to `probes`, and keeps the order of both. Each fold
 * takes others.
 *
 * What is left to map of a field with scattered labels lies between them, so single labels stand for it. What
 * is left of a field with a filled blob lies beyond the blob, so a strip along one side stands for it. */
cbl_status cbl_set_probes_aside(size_t *probes, size_t *probe_count, size_t *train, size_t *train_count,
                                const cbl_samples *samples, const cbl_folds *plan, int fold, cbl_error *err);
