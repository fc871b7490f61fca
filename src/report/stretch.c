/* A channel x is shown as 255 ((x - low) / range)^gamma, where low and low + range are its 2nd and 98th
 * percentiles. Balanced channels share the largest range, and a gamma between 1/2.2 and 1 brightens a picture
 * whose median would be dark. */
#include "report/stretch.h"

#include <math.h>
#include <stdlib.h>

static const double CLIPPED = 0.02, TARGET_MEDIAN = 0.4, MIN_GAMMA = 1 / 2.2;

static int compare_floats(const void *left, const void *right)
{
    float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

cbl_stretch cbl_stretch_fit(float *const samples[3], size_t count, bool balanced)
{
    cbl_stretch s;
    size_t last = count ? count - 1 : 0, clipped = (size_t)(CLIPPED * (double)last);
    double widest = 0, median = 0;
    for (int c = 0; c < 3; c++) {
        const float *sorted = samples[c];
        qsort(samples[c], count, sizeof(float), compare_floats);
        /* Do not clip if that would leave no range, as with small objects on a flat background. */
        size_t cut = sorted[clipped] < sorted[last - clipped] ? clipped : 0;
        s.low[c] = sorted[cut];
        s.range[c] = sorted[last - cut] - s.low[c];
        widest = fmax(widest, s.range[c]);
    }
    for (int c = 0; c < 3; c++) {
        if (balanced) s.range[c] = widest;
        if (s.range[c] > 0) median += (samples[c][last / 2] - s.low[c]) / s.range[c] / 3;
    }
    s.gamma = median < TARGET_MEDIAN ? fmax(log(TARGET_MEDIAN) / log(median), MIN_GAMMA) : 1;
    return s;
}

float cbl_stretch_level(const cbl_stretch *stretch, int channel, float value)
{
    double range = stretch->range[channel], level = range > 0 ? (value - stretch->low[channel]) / range : 0.5;
    return 255 * powf((float)fmin(fmax(level, 0), 1), (float)stretch->gamma);
}
