/* From labelled cubes to samples, in three steps: survey the labels, fit the features, gather. Only the
 * second may read more than the ground around the labels. */
#pragma once

#include "classify/features/features.h"
#include "classify/features/units.h"
#include "labels/labels.h"

/* A cube, as cbl_view_model_bands gives it, and its labels, of which there may be none. */
typedef struct {
    cbl_source *cube;
    const cbl_labels *labels;
} cbl_scene;

/* What the labelled pixels that have data hold. A fill such as 1e30 or -9999 is no data, even if undeclared.
 */
typedef struct {
    bool *valid;             /* for each label, scene after scene */
    float *lowest, *highest; /* for each band */
    float peak;              /* the largest magnitude */
    cbl_levels levels;
    uint32_t checksum; /* of the labels and their spectra */
} cbl_survey;

/* The result belongs to `pool`. */
cbl_status cbl_survey_labels(cbl_survey *survey, cbl_pool *pool, const cbl_job *job, const cbl_scene *scenes,
                             int count, cbl_error *err);
/* Stores the preprocessing in the model. A band or component that never varies becomes 0. */
cbl_status cbl_features_fit(cbl_model *model, const cbl_job *job, const cbl_scene *scenes, int count,
                            const cbl_method_input *input, const cbl_survey *survey, cbl_error *err);
/* The same for reduce=lda, from those labels that are `known`, scene after scene; NULL stands for all. */
cbl_status cbl_features_fit_lda(cbl_model *model, const cbl_job *job, const cbl_scene *scenes, int count,
                                cbl_reduction reduction, const cbl_survey *survey, const bool *known,
                                cbl_error *err);

/* Is shown the features of labelled pixels, each with its label's place among all, scene after scene. */
typedef struct {
    void (*see)(void *context, size_t index, int id, const float *features);
    void *context;
} cbl_label_observer;

/* Every labelled pixel must have data. */
cbl_status cbl_observe_labels(const cbl_label_observer *observer, const cbl_job *job, const cbl_scene *scenes,
                              int count, const cbl_features *features, cbl_error *err);

/* The most labels that a method should be given: its `most_pixels` and what memory holds. 0 for all. */
size_t cbl_most_samples(const cbl_job *job, const cbl_features *features, const cbl_method_input *input);
/* One sample for each label, in their order, scene after scene. Every labelled pixel must have data, and a
 * class among `classes`. The samples belong to `pool`, and have no groups yet. */
cbl_status cbl_gather_samples(cbl_samples *samples, cbl_pool *pool, const cbl_job *job,
                              const cbl_scene *scenes, int count, const cbl_classes *classes,
                              const cbl_features *features, const cbl_method_input *input, cbl_error *err);
