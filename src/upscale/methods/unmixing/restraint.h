/* The published fusion methods trust their guide, so they copy its faults, and their result need not reduce
 * to the cube. With any but a faultless guide, the limits therefore keep only the detail
 *
 *     D = t (Z - Up X),    less the part of it that shows in Dn D,
 *
 * and add that to what bicubic interpolation and SCT make of X. For each band, t is the share of its finest
 * detail on the small grid that a regression on the reduced guide explains. So a guide that shares nothing
 * with a band leaves it as SCT has it. */
#pragma once

#include "upscale/methods/unmixing/fusion.h"

/* Finds t for each band of f->x. Call it before the guide's gaps are filled. `pool` owns the result. */
cbl_status cbl_find_explained_shares(float **shares, cbl_pool *pool, const cbl_fusion *f, cbl_error *err);
/* Replaces f->z by D. `sct` has no damping. */
cbl_status cbl_keep_explained_detail(cbl_fusion *f, const float *shares, const cbl_sct *sct, cbl_error *err);
