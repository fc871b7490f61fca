/* Refits the features for one fold of validation. Features that learn from labels, as LDA does, would leak
 * the held-out labels, so each fold fits them again on its own training samples, and gathers the samples
 * anew. */
#pragma once

#include "classify/samples/gather.h"

/* Where a training run's samples came from. */
typedef struct {
    const cbl_scene *scenes;
    int count;
    const cbl_label_stats *stats;
} cbl_sample_origin;

/* If the features of `model` learn from labels, this fits them on the samples at `train` only, and
 * replaces all the `samples`, and the unlabelled pixels of `setup`, by new ones in `pool`. Otherwise it
 * does nothing. */
cbl_status cbl_refit_features(cbl_samples *samples, cbl_classifier_setup *setup, cbl_pool *pool,
                              const cbl_job *job, const cbl_model *model, const cbl_sample_origin *origin,
                              const size_t *train, size_t count, cbl_error *err);
