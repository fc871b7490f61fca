/* The blurs that model a coarser sensor, and their names. */
#pragma once

#include "imaging/resample.h"

#define CBL_DEFAULT_BLUR "gauss"
#define CBL_BLUR_NAMES "gauss, gauss:SIGMA, box or bicubic"

typedef enum {
    CBL_BLUR_GAUSS, /* a Gaussian whose full width at half maximum is the scale, cut at about twice that */
    CBL_BLUR_GAUSS_SIGMA, /* a Gaussian of a given deviation, cut at three deviations */
    CBL_BLUR_BOX,         /* the mean of each block */
    CBL_BLUR_BICUBIC,     /* the anti-aliased shrink of MATLAB's imresize */
} cbl_blur_kind;

/* A zeroed blur is the default one. */
typedef struct {
    cbl_blur_kind kind;
    double sigma; /* of CBL_BLUR_GAUSS_SIGMA, in fine pixels; from 0.1 to 64 */
} cbl_blur;

/* The deviation of CBL_BLUR_GAUSS, in fine pixels. */
double cbl_default_sigma(int scale);
/* The Gaussian with `sigma` rounded to two decimals, so that its name describes it exactly. */
cbl_blur cbl_rounded_gaussian(double sigma);
/* The filter that blurs, and keeps one pixel in `scale`. */
cbl_filter cbl_filter_of_blur(cbl_blur blur, int scale);

/* Options, results and model files name a blur by one of CBL_BLUR_NAMES. Any other name fails with
 * CBL_ERR_USAGE. */
cbl_status cbl_parse_blur(cbl_blur *blur, const char *name, cbl_error *err);
/* Parses a name, and gives the filter of that blur. */
cbl_status cbl_parse_blur_filter(cbl_filter *filter, const char *name, int scale, cbl_error *err);
/* The name has two decimals of a sigma. `pool` owns it. NULL when out of memory. */
const char *cbl_blur_name(cbl_pool *pool, cbl_blur blur);
