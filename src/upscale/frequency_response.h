/* Designs filters from the frequency response H of a round trip, Dn Up. That enlarges an image and reduces it
 * again, which amounts to a short symmetric filter on the small grid. */
#pragma once

#include "imaging/resample.h"

/* The filter Dn Up. */
cbl_filter cbl_round_trip(const cbl_filter *down, const cbl_filter *up);
/* Approximates 1 / H with a bounded gain: the response is s sum_i (1 - s H)^i over `rounds` terms, with s = 1
 * / max H. */
cbl_filter cbl_round_trip_inverse(const cbl_filter *down, const cbl_filter *up, int rounds);
/* Takes a small image that was reduced by `from` to about what `to` would have given; their scales may
 * differ. Source: Abu Hussein, Tirer and Giryes, "Correction filter for single image super-resolution",
 * CVPR 2020. */
cbl_filter cbl_blur_conversion(const cbl_filter *from, const cbl_filter *to);
