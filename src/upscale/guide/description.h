/* Puts what registration has found in a user's terms: a shift, a rotation, a zoom and a distortion. */
#pragma once

#include "upscale/guide/correction.h"
#include "upscale/guide/location.h"

/* `extent` is the part of the cube under the guide. The correction is relative to the given warp, unless that
 * was only a guess, and a wrong one. It is then relative to a guide that lies upright on the cube's centre,
 * with square pixels of the size that was found. */
cbl_guide_correction cbl_describe_correction(const cbl_location *found, const cbl_warp *given, bool is_stated,
                                             const cbl_guide_pair *pair, cbl_window extent);
