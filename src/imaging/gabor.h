/* A bank of Gabor filters at the angles t = 0, 45, 90 and 135 degrees:
 *     g(x, y) = e(x, y) exp(2 pi i f u),    e(x, y) = exp(-(u^2 + v^2 / 4) / (2 s^2)),
 * with u = x cos t + y sin t, v = y cos t - x sin t, and s = 0.56 / f, for a bandwidth of one octave. The
 * response of an image I is |sum g (I - m)| / sum e, where m = sum e I / sum e. The sums take only pixels
 * with data, so flat ground gives 0 beside a gap or the image's edge too. */
#pragma once

#include "cube/cube.h"

enum { CBL_GABOR_ANGLES = 4 };

typedef struct {
    int reach;
    const struct cbl_gabor_tap *taps;
} cbl_gabor;

/* `frequency` is f, in cycles per pixel. */
int cbl_gabor_reach(double frequency);
cbl_status cbl_gabor_new(cbl_gabor *bank, cbl_pool *pool, double frequency, cbl_error *err);
/* Filters the first `channels` of `in`, which covers `out`. Where out->valid is set, channel
 * first + c CBL_GABOR_ANGLES + a of `out` gets the response of channel c at angle a. */
void cbl_gabor_filter(const cbl_gabor *bank, const cbl_tile *in, int channels, cbl_tile *out, int first,
                      int threads);
/* Where all pixels have data, a response is the magnitude of a real and an imaginary correlation. This fills
 * the kernels of one of the two: CBL_GABOR_ANGLES squares of side 2 reach + 1. */
void cbl_gabor_kernels(const cbl_gabor *bank, bool imaginary, float *kernels);
