/* The blurs that stand for a coarser sensor. */
#pragma once

#include "imaging/resample.h"

#define CBL_DEFAULT_BLUR "gauss"
#define CBL_BLUR_NAMES "gauss, gauss:SIGMA, box or bicubic"

/* The filter that blurs and keeps one pixel in `scale`:
 *   gauss        a Gaussian whose full width at half maximum is `scale`, cut at about twice that width
 *   gauss:SIGMA  a Gaussian of that deviation in fine pixels, cut at three deviations
 *   box          the mean of each block
 *   bicubic      the anti-aliased shrink of MATLAB's imresize
 * Any other name fails with CBL_ERR_USAGE. */
cbl_status cbl_blur_filter(cbl_filter *filter, const char *name, int scale, cbl_error *err);
