/* Morphological profiles: openings and closings by reconstruction, with discs of growing radius. */
#pragma once

#include "cube/cube.h"

/* The discs have the radii step, 2 step ... levels x step. An opening of f erodes it by a disc, and then sets
 * m = min(dilation of m by 3 x 3, f), `geodesic` times; a closing is -opening(-f). */
typedef struct {
    int levels, step, geodesic;
} cbl_profile;

static inline int cbl_profile_reach(cbl_profile profile)
{
    return profile.levels * profile.step + profile.geodesic;
}

static inline int cbl_profile_length(cbl_profile profile)
{
    return 2 * profile.levels + 1;
}

/* Working memory for each pixel of `in`, on each thread. */
enum { CBL_PROFILE_PIXEL_BYTES = 4 * sizeof(float) };

/* Computes the profile of each band of `in`, which covers `out`: its closings from the widest down, the band
 * itself, and its openings. Only pixels that are valid in both tiles are written. Pixels without data take no
 * part, just like those outside `in`. */
cbl_status cbl_profile_apply(cbl_tile *out, const cbl_tile *in, cbl_profile profile, int threads,
                             cbl_error *err);
