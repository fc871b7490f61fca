/* Fits a model's features. This is apart from features.c so that running a model needs no LAPACK. */
#pragma once

#include "classify/samples/gather.h"

/* Stores the features in the model. A band or component that never varies becomes 0. */
cbl_status cbl_features_fit(cbl_model *model, const cbl_job *job, const cbl_scene *scenes, int count,
                            const cbl_classifier_setup *setup, const cbl_label_stats *stats, cbl_error *err);
/* The same for reduce=lda, learning only from the labels that `known` flags, scene after scene. NULL stands
 * for all of them. */
cbl_status cbl_features_fit_lda(cbl_model *model, const cbl_job *job, const cbl_scene *scenes, int count,
                                cbl_reduction reduction, const cbl_label_stats *stats, const bool *known,
                                cbl_error *err);
