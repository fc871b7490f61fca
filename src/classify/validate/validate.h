/* Cross-validation: fits a method again without some of its labels, and tests it on those. */
#pragma once

#include "classify/features/refit.h"
#include "classify/validate/report.h"

typedef struct {
    const cbl_job *job;
    const cbl_classifier_setup *setup;
    const cbl_samples *samples;
    const cbl_folds *plan; /* with an assignment for each sample */
    /* `steps` bounds each fit, and `minutes` all of them, from now. */
    cbl_train_options limits;
    double fit_seconds; /* that the fit on all labels took */
    double unknown;     /* as in cbl_map_options */
    cbl_source *cube;   /* in the model's bands, if the samples are all from one */
    cbl_sample_origin origin;
} cbl_validation_request;

/* For each sample at `indices`, the group that a method's own tuning must hold it out with: its cube if
 * there are enough cubes, or else its blob. NULL `indices` stands for the first `count` samples. Returns
 * NULL when out of memory. */
int *cbl_tuning_groups(const cbl_folds *plan, const size_t *indices, size_t count, cbl_pool *pool);

/* Runs the folds and, if anything could be held out, stores the calibration of the confidence in the
 * model. The report belongs to the model's pool; `report` may be NULL if only the calibration is wanted. */
cbl_status cbl_validate(cbl_validation_report **report, cbl_model *model,
                        const cbl_validation_request *request, cbl_error *err);
