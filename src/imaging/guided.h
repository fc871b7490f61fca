/* Filters that smooth an image and keep the edges of a guidance image I, with square windows.
 *
 * `in` and `guidance` share a window, which covers `out`, and in->valid holds for both. They are zero where
 * it is not set, and such pixels have no weight, like those past the window. The valid pixels of `out` are
 * filled. */
#pragma once

#include "cube/cube.h"

enum { CBL_MAX_GUIDANCE_CHANNELS = 3 };

/* The guided filter (He, Sun and Tang, IEEE TPAMI 35(6), 2013). In each window, a band p is fitted by
 * a . I + b, with a = (cov(I, I) + eps)^-1 cov(I, p). A pixel gets the mean of the fits of all windows that
 * contain it, so the filter reaches twice its radius. */
cbl_status cbl_guided_filter(cbl_tile *out, const cbl_tile *in, const cbl_tile *guidance, int radius,
                             double eps, int threads, cbl_error *err);

/* The joint bilateral filter: the mean with weights exp(-(distance^2 / radius^2 + |I - I'|^2 / sr^2) / 2). */
void cbl_joint_bilateral_filter(cbl_tile *out, const cbl_tile *in, const cbl_tile *guidance, int radius,
                                double sr, int threads);
