/* Validation: fitting a method again without some of its labels, and scoring those. */
#pragma once

#include "classify/features/refit.h"
#include "labels/folds.h"

typedef struct {
    const cbl_job *job;
    const cbl_classifier_setup *setup;
    const cbl_samples *samples;
    const cbl_folds *plan; /* with a role for each sample */
    /* `steps` bounds each fit, and `minutes` all of them, from now. */
    cbl_train_options limits;
    double fit_seconds; /* that the fit on all labels took */
    cbl_source *cube;   /* in the model's bands, if the samples are all from one */
    cbl_origin origin;
} cbl_validation;

/* The groups that a method's tuning must keep whole, for the samples at `indices`; NULL stands for the first
 * `count`. The result is NULL when out of memory. */
int *cbl_tuning_groups(const cbl_folds *plan, const size_t *indices, size_t count, cbl_pool *pool);

/* Stores the model's calibration, if anything could be held out. `record` gets what was found, and may be
 * NULL.
 */
cbl_status cbl_validate(json_t **record, cbl_model *model, const cbl_validation *validation, cbl_error *err);
