/* Reducing an enlargement, Dn Up, is a short symmetric filter on the small grid. This file works with its
 * frequency response H. */
#pragma once

#include "imaging/resample.h"

/* Dn Up itself. */
cbl_filter cbl_round_trip(const cbl_filter *down, const cbl_filter *up);
/* With s = 1 / max H, the filter whose response is s sum_i (1 - s H)^i, over `rounds` terms: 1 / H, but
 * with a bounded gain. */
cbl_filter cbl_round_trip_inverse(const cbl_filter *down, const cbl_filter *up, int rounds);
/* Takes a small image that was reduced by `from` to about what `to` would have given; their scales may
 * differ. Source: Abu Hussein, Tirer and Giryes, "Correction filter for single image super-resolution",
 * CVPR 2020. */
cbl_filter cbl_blur_conversion(const cbl_filter *from, const cbl_filter *to);
