/* HySure's blind estimate of the two sensors: the guide's spectral response, and the cube's blur. Both are
 * least squares with a penalty on first differences. */
#pragma once

#include "upscale/methods/unmixing/fusion.h"

/* A small pixel (i, j) is the sum of weights[a side + b] times the fine pixel (scale i + first + a,
 * scale j + first + b). */
typedef struct {
    int first, side;
    double *weights;
} cbl_blur_kernel;

static inline int cbl_blur_kernel_side(int scale)
{
    return scale + 2 * (scale / 2 + 1);
}

/* Replaces f->response. Both images are first blurred so much that the unknown blur hardly matters. */
cbl_status cbl_estimate_response(cbl_fusion *f, double smoothness, cbl_error *err);
/* Fits the guide, blurred, to the cube times the response. Then scales both so that the weights sum to 1.
 * Where the images are too small for that, or the blur was stated, the kernel is f->blur. */
cbl_status cbl_estimate_blur(cbl_blur_kernel *kernel, cbl_fusion *f, double smoothness, cbl_error *err);
