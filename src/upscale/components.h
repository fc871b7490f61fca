/* Finds the principal components of a cube's finest detail, and the noise in each.
 *
 * A scene fills few components, while noise fills them all. So the variance that is left after the scene's
 * components is the noise of a typical band. A band that the others predict less well than that, as at the
 * edge of a water absorption, is noisier: its variance is 1 / (C^-1)_bb, with C the detail's covariance
 * (Bioucas-Dias and Nascimento, "Hyperspectral subspace identification", IEEE Trans. GRS, 2008). With under
 * eight bands, all components may hold signal. Then the quietest parts of the weakest one give an upper bound
 * on the noise. */
#pragma once

#include "upscale/first_pass.h"

enum { CBL_MAX_COMPONENT_BANDS = 2048 }; /* the eigenvectors of more cost too much */

typedef struct {
    int count, bands;    /* a component for each good band; none where the cube is too small to tell */
    double *axes;        /* count x bands: unit rows with a positive sum, and zero in bad bands */
    double *variances;   /* falling, and scaled so that white noise keeps its own */
    double *noises;      /* the part of each variance that is noise */
    double noise;        /* the deviation in a typical band */
    bool noise_is_bound; /* it is only an upper bound, as the cube has few bands */
    double spread;       /* by this factor, chance can raise the variance of a component that is pure noise */
} cbl_components;

/* Overwrites the statistics' detail with the axes. `noise` is a deviation, or NaN to estimate it. `pool` owns
 * the result. */
cbl_status cbl_components_find(cbl_components *components, cbl_pool *pool, const cbl_job *job,
                               const cbl_cube_info *info, const cbl_cube_statistics *statistics, double noise,
                               cbl_error *err);

/* The share of its sharpening that component k keeps. Sharpening about doubles the finest detail, and its
 * noise too. So this is Wiener's gain max(0, 1 - 2 noise / variance), less the part of the variance that
 * chance adds. */
double cbl_component_share(const cbl_components *components, int k);

/* Gives the first `leading` components, and those of the rest that keep any of their sharpening. They are
 * often a tenth of all. `pool` owns the result. */
cbl_status cbl_components_select(cbl_components *selected, cbl_pool *pool, const cbl_components *all,
                                 int leading, cbl_error *err);

/* The first `count` axes, as a packed matrix that takes spectra to components or, if `back`, the reverse.
 * Those that the cube lacks are zero. NULL when out of memory. */
float *cbl_components_pack(const cbl_components *components, cbl_pool *pool, int count, bool back);
/* Multiplies each pixel of `from` that lies in the window of `to` by a packed matrix. Where `add` is given,
 * which may be `to`, its pixel is added. */
void cbl_mix_bands(const cbl_job *job, const float *packed, const cbl_tile *from, const cbl_tile *add,
                   cbl_tile *to);
/* The same for a part of `to`. */
void cbl_mix_bands_in(const cbl_job *job, const float *packed, const cbl_tile *from, const cbl_tile *add,
                      cbl_tile *to, cbl_window window);
/* The first `count` components of `parent`, as a cube. It borrows the job and the parent. */
cbl_status cbl_view_components(cbl_source **view, const cbl_job *job, cbl_source *parent,
                               const cbl_components *components, int count, cbl_error *err);
