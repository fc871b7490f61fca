/* The fit of `regress`: how each component of a cube changes with the bands of a guide. The maths is in
 * regress.c. */
#pragma once

#include "upscale/guide/sample.h"

enum { CBL_MAX_FITTED_COMPONENTS = 16, CBL_DETAIL_REACH = 2 };

typedef struct {
    int guide_bands, components;
    int sharpened; /* the components beyond this many get no slopes */
    double width;  /* the deviation of the local window, in the cube's pixels; 0 for none */
    float response[CBL_MAX_FITTED_COMPONENTS *
                   CBL_MAX_GUIDE_BANDS]; /* W, components x guides, in the images' own units */
    double mismatch_weight;              /* w */
    /* These take the guide's bands and the components to units in which their detail is about 1. All else is
     * in those units. */
    float guide_gains[CBL_MAX_GUIDE_BANDS], gain;
    double moments[CBL_MAX_GUIDE_BANDS * CBL_MAX_GUIDE_BANDS];      /* of the guide's detail */
    double slopes[CBL_MAX_GUIDE_BANDS * CBL_MAX_FITTED_COMPONENTS]; /* guides x components */
    double noises[CBL_MAX_GUIDE_BANDS];                             /* variances, on the fine grid */
    double unexplained[CBL_MAX_FITTED_COMPONENTS];                  /* shares of the Laplacian's variance */
} cbl_slopes;

/* Fits the slopes of the whole scene. The caller sets the first four fields of `fit`. */
cbl_status cbl_slopes_fit(cbl_slopes *fit, cbl_pool *pool, const cbl_job *job, const cbl_pair_sample *sample,
                          const cbl_filter *blur, cbl_error *err);

/* The margin that a pixel's slopes depend on, and the memory that they take for each pixel. */
int cbl_slopes_reach(const cbl_slopes *fit);
size_t cbl_slopes_bytes(const cbl_slopes *fit);
/* Fills the window of `slopes` with guides x components of them, in the images' own units. `guide` is reduced
 * and covers that window, and `cube` covers the guide's. Pixels that are NaN in either, or not valid in the
 * cube, take no part. */
cbl_status cbl_slopes_localise(cbl_tile *slopes, cbl_pool *pool, const cbl_job *job, const cbl_slopes *fit,
                               const cbl_tile *cube, const cbl_tile *guide, cbl_error *err);
