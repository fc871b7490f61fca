#include "upscale/blur/sharpness.h"

#include <math.h>

enum { FREQUENCIES = 512, MAX_REACH = CBL_MAX_FILTER_WEIGHTS / 2 - 1 };
/* A Gaussian is cut at three deviations, so a response below this shows the cut and not the width. */
static const double min_response = 2e-3;

double cbl_blur_variance(const cbl_filter *blur)
{
    double response = 0;
    for (int t = 0; t < blur->taps; t++)
        response += blur->weights[t] * cos(M_PI * (t - (blur->taps - 1) / 2.0) / blur->down);
    return -2 * log(fmax(response, min_response)) / (M_PI * M_PI);
}

/* This is Lindeberg's discrete Gaussian, whose response is exp(fine_variance (cos w - 1)). Unlike a sampled
 * one, it has the right variance however narrow it is. */
cbl_filter cbl_softening(double variance, int scale)
{
    const double fine_variance = fmax(0, variance) * M_PI * M_PI / 2 / (1 - cos(M_PI / scale));
    const int reach = (int)fmin(ceil(3 * sqrt(fine_variance)), MAX_REACH);
    cbl_filter filter = {.up = 1, .down = 1, .first = -reach, .taps = 2 * reach + 1};
    double weights[CBL_MAX_FILTER_WEIGHTS] = {0}, sum = 0;
    for (int k = 0; k < FREQUENCIES; k++) {
        double frequency = M_PI * (k + 0.5) / FREQUENCIES,
               response = exp(fine_variance * (cos(frequency) - 1));
        for (int t = 0; t < filter.taps; t++) weights[t] += response * cos(frequency * (t - reach));
    }
    for (int t = 0; t < filter.taps; t++) sum += weights[t];
    for (int t = 0; t < filter.taps; t++) filter.weights[t] = (float)(weights[t] / sum);
    return filter;
}
