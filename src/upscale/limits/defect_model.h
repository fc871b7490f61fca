/* The inside of cbl_defect_model, which defect_model.c fits and defects.c applies. */
#pragma once

#include "upscale/limits/defects.h"

/* Predicts the changes of one band from those of two others. */
typedef struct {
    int from[2];
    float weights[2];
} cbl_band_predictor;

struct cbl_defect_model {
    cbl_band_predictor *predictors;
    float *thresholds;       /* for each band, the least error of its prediction that can be a defect */
    float *stuck_thresholds; /* the same for a value that is stuck */
    /* The weights again, for loops over all bands, and those bands that are not predicted by b - 1 and b + 1.
     */
    float *before, *after;
    int *irregular, irregular_count;
};
