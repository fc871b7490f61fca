/* Estimates a guide's spectral response from the images alone, as in Yokoya's CNMF. On the cube's grid, each
 * band of the guide is fitted as a mixture of the cube's bands, with weights that are not negative, plus an
 * offset. */
#pragma once

#include "base/job.h"
#include "upscale/guide/placement.h"

typedef struct {
    double *weights; /* the guide's bands x the cube's */
    double offsets[CBL_MAX_GUIDE_BANDS];
    double explained[CBL_MAX_GUIDE_BANDS]; /* shares of the variance; 0 for a flat band */
} cbl_spectral_response;

/* Uses the pixels that are valid in `cube`, and not NaN in `guide`. */
cbl_status cbl_fit_spectral_response(cbl_spectral_response *response, cbl_pool *pool, const cbl_job *job,
                                     const cbl_tile *cube, const cbl_tile *guide, cbl_error *err);
