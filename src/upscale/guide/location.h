/* Finds roughly where a guide lies over a cube, or that it shows another scene.
 *
 * The given place is tried first, then shifts from it, and then the places of a wide search. Each is refined
 * as an affine map from coarse to fine, and judged by the evidence of detail.h. The more places were tried to
 * find one, the more evidence it needs. */
#pragma once

#include "upscale/guide/alignment.h"

typedef struct {
    cbl_guide_placement placement; /* only its warp is set */
    cbl_displacement_kind kind;    /* of the warp's correction */
    int level;                     /* the coarsest at which it is worth refining further */
    bool was_searched;
    bool is_checked; /* false if the images have too little in common to tell; the warp is then as given */
} cbl_location;

/* `is_stated` tells that the given warp comes from georeferencing, and is not a guess. Fails if the guide
 * shows another scene. */
cbl_status cbl_locate_guide(cbl_location *location, cbl_guide_pair *pair, const cbl_warp *given,
                            bool is_stated, cbl_error *err);
