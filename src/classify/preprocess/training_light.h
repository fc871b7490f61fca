/* The light of the training cubes, for a model that may tell classes apart by their brightness. */
#pragma once

#include "classify/preprocess/preprocess.h"
#include "classify/samples/gather.h"

/* Finds the log gain of each of `count` cubes from the classes that they share, and replaces `spectra` by
 * copies in one light. Both belong to `pool`. */
cbl_status cbl_level_training_spectra(const double **log_gains, cbl_samples *spectra, cbl_pool *pool,
                                      int count, cbl_error *err);
/* Labels show only a part of how a class's level varies. This widens the model's deviations until the
 * training cubes themselves are measured at their own gains. It also records how much of them the levels then
 * explain. */
cbl_status cbl_widen_class_levels(cbl_model *model, const cbl_job *job,
                                  const cbl_preprocessing *preprocessing, const cbl_scene *scenes,
                                  const double *log_gains, int count, cbl_error *err);
