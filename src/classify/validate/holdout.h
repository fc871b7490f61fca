/* Fits a method on some samples and scores others, without reading or filtering a cube again. */
#pragma once

#include "classify/features/features.h"

/* Fills count x classes `scores` with what a map would give the samples, whose classes it ignores. */
cbl_status cbl_score_samples(float *scores, const cbl_job *job, const cbl_model *model,
                             const cbl_classifier_setup *setup, const cbl_samples *samples, cbl_error *err);

/* Fits a temporary model on `train`, including any tuning, and scores `test`. `prepared` is the model
 * whose features both were gathered with. Classes that `train` lacks score -INFINITY, but it must have at
 * least one. No notices are sent. */
cbl_status cbl_fit_and_score(float *scores, const cbl_job *job, const cbl_model *prepared,
                             const cbl_classifier_setup *setup, const cbl_train_options *limits,
                             const cbl_samples *train, const cbl_samples *test, cbl_error *err);
