/* SCT, the spatial constraint: corrects an enlargement Z so that reducing it gives the input X again.
 * The articles repeat Z += Up(X - Dn Z), with Dn the blur and decimation. That converges to
 *
 *     Z + Up((Dn Up)^-1 (X - Dn Z)).
 *
 * Dn Up is separable and acts on the small grid, so we apply its inverse as one short filter on each axis:
 * the sum of the first `rounds` terms of the same iteration, which bounds its gain. The reach is then finite,
 * and tiles give the result of the whole.
 *
 * The inverse amplifies noise, so each principal component keeps only a share of its correction; see
 * upscale/components.h.
 *
 * Sources: Li, Hu, Zhao, Xie and Li, Neurocomputing 266, 2017; Zhao, Huang and Zhou, 2019; and, for Up as
 * interpolation, Irani and Peleg, "Improving resolution by image registration", CVGIP, 1991. */
#pragma once

#include "imaging/resample.h"
#include "upscale/components.h"

typedef struct {
    int up, rounds;
    double noise; /* NaN to estimate it */
} cbl_sct_options;
extern const cbl_option cbl_sct_option_table[];

typedef struct {
    cbl_filter down, inverse, up;
    bool up_is_bicubic;
    int margin;           /* small pixels of Z that are read on each side of those corrected */
    const float *damping; /* a packed matrix that takes the error to the bands; NULL for none */
    const bool
        *skipped; /* for each band, whether it gets no correction; only without a damping, and may be NULL */
    bool ignores_gaps; /* the pixels of X that are not valid constrain nothing */
} cbl_sct;

/* The transpose of a filter that reduces, times the scale. */
cbl_filter cbl_adjoint_of(const cbl_filter *down);
/* The result has no damping yet. */
cbl_sct cbl_sct_of(const cbl_sct_options *options, const cbl_filter *blur);
/* Sets the damping that keeps cbl_component_share of each component's correction. `pool` owns it. */
cbl_status cbl_sct_damp(cbl_sct *sct, cbl_pool *pool, const cbl_job *job, const cbl_components *components,
                        cbl_error *err);
/* The same for an error that is measured in the components themselves. Those before `first` keep none of it.
 */
cbl_status cbl_sct_damp_components(cbl_sct *sct, cbl_pool *pool, const cbl_components *components, int first,
                                   cbl_error *err);

/* A damping that keeps shares[b] of each band's correction. `pool` owns it. NULL when out of memory. */
const float *cbl_sct_diagonal_damping(cbl_pool *pool, const float *shares, int bands);

/* Adds the correction to the window of `out`, which holds that part of `z` or is `z` itself. `z` covers whole
 * small pixels, margin included, and `x` covers at least those. Allocates two small tiles of that size. */
cbl_status cbl_sct_apply(const cbl_sct *sct, const cbl_job *job, const cbl_tile *x, const cbl_tile *z,
                         cbl_tile *out, cbl_error *err);

/* The middle steps of that, for a Z that is never held whole. The first turns Dn Z into X - Dn Z, in a
 * window. */
void cbl_sct_find_error(const cbl_job *job, const cbl_tile *x, cbl_tile *reduced, cbl_window window);
/* The second turns `error`, which is X - Dn Z, into the
 * correction that `up` enlarges. `x` says which pixels are valid. Allocates one more tile like `error`. */
cbl_status cbl_sct_invert(const cbl_sct *sct, const cbl_job *job, const cbl_tile *x, cbl_tile *error,
                          cbl_error *err);
/* A step of the second: sets the window of `error` in `to` to the share of `error` that is corrected, plus
 * `base` if that is given. */
void cbl_sct_apply_damping(const cbl_sct *sct, const cbl_job *job, const cbl_tile *error,
                           const cbl_tile *base, cbl_tile *to);
