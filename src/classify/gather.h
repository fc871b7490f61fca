/* Reading a cube around its labelled pixels, and nowhere else. */
#pragma once

#include "classify/features.h"
#include "classify/units.h"
#include "labels/labels.h"

/* What the labelled pixels that have data hold. */
typedef struct {
    bool *valid;             /* for each label */
    float *lowest, *highest; /* for each band */
    cbl_levels levels;
    uint32_t checksum; /* of the labels and their spectra */
} cbl_survey;

/* The results of both belong to `pool`. */
cbl_status cbl_survey_labels(cbl_survey *survey, cbl_pool *pool, const cbl_job *job, cbl_source *cube,
                             const cbl_labels *labels, cbl_error *err);
/* One sample for each label, in their order. Every labelled pixel must have data. */
cbl_status cbl_gather_samples(cbl_samples *samples, cbl_pool *pool, const cbl_job *job, cbl_source *cube,
                              const cbl_labels *labels, const cbl_features *features, int margin,
                              cbl_error *err);
