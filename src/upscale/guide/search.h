/* Searches for a guide's place over a cube, at any shift, rotation and scale, mirrored or not.
 *
 * A disc from the middle of one image is reduced to a few hundred pixels, and turned to every angle. Its
 * detail is then correlated with the other image's at every position, for each of a range of reductions. Both
 * images take each part, as either may show more of the scene. */
#pragma once

#include "upscale/guide/pair.h"

enum { CBL_MAX_PLACES = 16 };

typedef struct {
    cbl_affine_map affine; /* from the cube's pixels to the guide's */
    cbl_point centre;      /* of the disc, in the cube */
    double pixel;          /* the side of a pixel of the disc, in the cube's pixels */
    double score;
} cbl_candidate_place;

typedef struct {
    int count;
    cbl_candidate_place items[CBL_MAX_PLACES]; /* distinct, and the likeliest first */
} cbl_candidate_places;

/* `aspect` is how many times higher than wide the guide's pixels are, where the cube's count as square. */
cbl_status cbl_search_places(cbl_candidate_places *places, cbl_guide_pair *pair, double aspect,
                             cbl_error *err);
