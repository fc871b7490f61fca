/* What it costs to upscale an example with another blur than its own, in dB.
 *
 * Running an upscaler for each guess would be far too slow, so SCT stands in for all of them. It is linear:
 * with R the response of a blur's round trip (upscale/frequency_response.h), a wrong blur adds the error
 *
 *     M = |Up((1 / R_guess - 1 / R_true) X)|^2,
 *
 * which follows from the power spectrum of X. The loss compares M with the error that remains with the true
 * blur. It rises steeply where the result comes close to being worse than bicubic. */
#pragma once

#include "imaging/resample.h"
#include "upscale/blur/network.h"

enum { MAX_SIDE = CBL_BLUR_MAX_SIDE };

typedef struct {
    int side, scale;
    float power[MAX_SIDE * MAX_SIDE]; /* of Up X, at the frequencies of the cosine transform */
    float gains[MAX_SIDE];            /* 1 / R_true */
    double aliasing;
    double network_error;        /* a guess at what a network leaves with the true blur */
    double error, bicubic_error; /* SCT's with the true blur, and that of no correction */
} blur_loss;

/* `small` is `sharp` reduced by `blur`. `noise` is the deviation of the noise that it will get. */
cbl_status blur_loss_prepare(blur_loss *loss, cbl_pool *pool, const cbl_tile *sharp, const cbl_tile *small,
                             const cbl_filter *blur, double noise, cbl_error *err);
/* Returns the loss of the network's outputs, and sets their gradient. */
double blur_loss_of(const blur_loss *loss, const float *outputs, float *gradient);

/* The outputs whose blur is closest to a filter. */
void blur_fit_outputs(float *outputs, const cbl_filter *blur);
/* A plain squared distance from those. It is convex, so a network that starts at random learns faster by it.
 */
double blur_distance(const float *best, const float *outputs, float *gradient);
