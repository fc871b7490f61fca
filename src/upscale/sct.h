/* SCT, the spatial constraint: corrects an enlargement Z so that reducing it gives the input X again.
 * The articles repeat Z += Up(X - Dn Z), with Dn the blur and decimation. That converges to
 *
 *     Z + Up((Dn Up)^-1 (X - Dn Z)).
 *
 * Dn Up is separable and acts on the small grid, so we apply its inverse as one short filter on each axis:
 * the sum of the first `rounds` terms of the same iteration, which bounds its gain. The reach is then finite,
 * and tiles give the result of the whole.
 *
 * The inverse about doubles the finest detail, noise included. So each principal component of that detail,
 * of variance v, keeps the share max(0, 1 - 2 noise^2 / v) of its correction, which is Wiener's gain.
 *
 * Sources: Li, Hu, Zhao, Xie and Li, Neurocomputing 266, 2017; Zhao, Huang and Zhou, 2019; and, for Up as
 * interpolation, Irani and Peleg, "Improving resolution by image registration", CVGIP, 1991. */
#pragma once

#include "imaging/resample.h"
#include "kernels/kernels.h"
#include "upscale/statistics.h"

typedef struct {
    int up, rounds;
    double noise; /* NaN to estimate it */
} cbl_sct_options;
extern const cbl_option cbl_sct_option_table[];

typedef struct {
    cbl_filter down, inverse, up;
    int margin;   /* small pixels of Z that are read on each side of those corrected */
    double noise; /* the deviation that was allowed for */
    const cbl_kernels *kernels;
    float *damping; /* bands x bands, packed; NULL for none */
} cbl_sct;

/* Whether cbl_sct_prepare needs the statistics' detail. */
bool cbl_sct_needs_detail(const cbl_sct_options *options, const cbl_cube_info *info);
/* Overwrites that detail. `pool` owns the damping. */
cbl_status cbl_sct_prepare(cbl_sct *sct, cbl_pool *pool, const cbl_job *job, const cbl_sct_options *options,
                           const cbl_filter *blur, const cbl_cube_info *info,
                           const cbl_cube_statistics *statistics, cbl_error *err);

/* Adds the correction to the window of `out`, which holds that part of `z` or is `z` itself. `z` covers whole
 * small pixels, margin included, and `x` at least those. Works in two small tiles of that size. */
cbl_status cbl_sct_apply(const cbl_sct *sct, const cbl_job *job, const cbl_tile *x, const cbl_tile *z,
                         cbl_tile *out, cbl_error *err);
