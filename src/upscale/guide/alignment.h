/* Refines a warp at one level, by the Gauss-Newton method.
 *
 * Let x be the detail of the cube's bands, g that of the blurred guide at the displaced pixels, and e what a
 * regression of g on x leaves. With S_e and S_g their covariances, we minimise log det S_e - log det S_g.
 * That is the enhanced correlation coefficient of Evangelidis and Psarakis (IEEE Trans. PAMI, 2008), for
 * images of several bands. With J the detail of the guide's gradient, a pixel adds
 *
 *     J' (S_e^-1 e - S_g^-1 g)  to the gradient, and  J' (S_e^-1 - S_g^-1) J  to the Hessian.
 *
 * Blocks that fit badly, such as things that have moved, get less weight. */
#pragma once

#include "upscale/guide/displacement.h"
#include "upscale/guide/pair.h"
#include "upscale/guide/placement.h"

typedef struct {
    int level;
    double sigma; /* of the blur that takes the guide to the cube, in pixels of the level */
    cbl_displacement_kind richest;
    int passes; /* how often the guide may be read again through the refined warp */
} cbl_alignment;

/* Changes the correction of the placement's warp, whose grid must be set, and gives the kind that it chose. A
 * large scene is sampled. Without enough data in common, nothing changes. */
cbl_status cbl_align(cbl_guide_placement *placement, cbl_displacement_kind *kind, cbl_guide_pair *pair,
                     cbl_alignment settings, cbl_error *err);
