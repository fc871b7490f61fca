/* Fitting a method on some samples and scoring others, without reading or filtering a cube again. */
#pragma once

#include "classify/features/features.h"

/* Fills count x classes `scores` with what a map would give the samples, whose classes it ignores. */
cbl_status cbl_score_samples(float *scores, const cbl_job *job, const cbl_model *model,
                             const cbl_classifier_setup *setup, const cbl_samples *samples, cbl_error *err);

/* Fits a throwaway model on `train`, tuning and all, and scores `test`. `prepared` is the model whose
 * features they were gathered with. `train` may lack classes, though not all; those score -INFINITY. The
 * trial sends no notice. */
cbl_status cbl_trial(float *scores, const cbl_job *job, const cbl_model *prepared,
                     const cbl_classifier_setup *setup, const cbl_train_options *limits,
                     const cbl_samples *train, const cbl_samples *test, cbl_error *err);
