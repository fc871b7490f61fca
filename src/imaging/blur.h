/* The blurs that model a coarser sensor, and their names. */
#pragma once

#include "imaging/resample.h"

#define CBL_DEFAULT_BLUR "gauss"
#define CBL_BLUR_NAMES "gauss, gauss:SIGMA, box, bicubic or sensor:OPTICS[:SHARPENING]"

typedef enum {
    CBL_BLUR_GAUSS, /* a Gaussian whose full width at half maximum is the scale, cut at about twice that */
    CBL_BLUR_GAUSS_SIGMA, /* a Gaussian of a given deviation, cut at three deviations */
    CBL_BLUR_BOX,         /* the mean of each block */
    CBL_BLUR_BICUBIC,     /* the anti-aliased shrink of MATLAB's imresize */
    CBL_BLUR_SENSOR,      /* a detector's box after Gaussian optics, perhaps sharpened on the coarse grid */
} cbl_blur_kind;

/* A zeroed blur is the default one. */
typedef struct {
    cbl_blur_kind kind;
    double sigma; /* of CBL_BLUR_GAUSS_SIGMA, in fine pixels; from 0.1 to 64 */
    /* Of CBL_BLUR_SENSOR. The first is a deviation in coarse pixels, from 0 to 1. The second is the s of the
     * filter (-s, 1 + 2 s, -s), from 0 to 0.5. */
    double optics, sharpening;
} cbl_blur;

/* The deviation of CBL_BLUR_GAUSS, in fine pixels. */
double cbl_default_sigma(int scale);
/* The Gaussian with `sigma` rounded to two decimals, so that its name describes it exactly. */
cbl_blur cbl_rounded_gaussian(double sigma);
/* A sensor's blur, rounded likewise. */
cbl_blur cbl_rounded_sensor(double optics, double sharpening);
/* The filter that blurs, and keeps one pixel in `scale`. */
cbl_filter cbl_filter_of_blur(cbl_blur blur, int scale);

/* Options, results and model files name a blur by one of CBL_BLUR_NAMES. Any other name fails with
 * CBL_ERR_USAGE. */
cbl_status cbl_parse_blur(cbl_blur *blur, const char *name, cbl_error *err);
/* Parses a name, and gives the filter of that blur. */
cbl_status cbl_parse_blur_filter(cbl_filter *filter, const char *name, int scale, cbl_error *err);
/* The name has two decimals of each number. `pool` owns it. NULL when out of memory. */
const char *cbl_blur_name(cbl_pool *pool, cbl_blur blur);
