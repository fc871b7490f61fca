/* Features that learn from labels would flatter those that validation holds out. So each fold learns them
 * again from its own training samples, and gathers anew. */
#pragma once

#include "classify/samples/gather.h"

/* Where a training run's samples came from. */
typedef struct {
    const cbl_scene *scenes;
    int count;
    const cbl_survey *survey;
} cbl_origin;

/* Where the features of `model` learn from labels, replaces all its `samples` and the unlabelled pixels of
 * `setup` by ones in `pool`, whose features know only the samples at `train`. */
cbl_status cbl_refit_features(cbl_samples *samples, cbl_classifier_setup *setup, cbl_pool *pool,
                              const cbl_job *job, const cbl_model *model, const cbl_origin *origin,
                              const size_t *train, size_t count, cbl_error *err);
