/* Gaussian weights: of a kernel machine, and of a bilateral filter. */
#include "kernels/simd/exponential.h"

void SIMD(decay)(float *x, int count, float shift, float rate)
{
    int i = 0;
    for (; i + LANES <= count; i += LANES) store(x + i, decay(rate * (load(x + i) - shift)));
    if (i < count) store_part(x + i, decay(rate * (load_part(x + i, count - i) - shift)), count - i);
}

enum { GROUP = 4 }; /* channels whose sums run side by side */

INLINE void mix_channels(const cbl_bilateral *p, const vec *weights, vec normaliser, size_t first,
                         int channels, int count)
{
    vec sums[GROUP] = {0};
    for (int t = 0; t < p->taps; t++) {
        UNROLL
        for (int c = 0; c < channels; c++)
            sums[c] += weights[t] * load_part(p->x + first + c * p->stride + p->offsets[t], count);
    }
    UNROLL
    for (int c = 0; c < channels; c++) store_part(p->y + first + c * p->stride, sums[c] * normaliser, count);
}

INLINE void filter_pixels(const cbl_bilateral *p, int first, int count)
{
    vec centre[CBL_GUIDANCE_CHANNELS], weights[CBL_MAX_BILATERAL_TAPS], total = {0};
    UNROLL
    for (int g = 0; g < CBL_GUIDANCE_CHANNELS; g++)
        centre[g] = load_part(p->guide + first + g * p->stride, count);
    for (int t = 0; t < p->taps; t++) {
        vec distance = {0};
        UNROLL
        for (int g = 0; g < CBL_GUIDANCE_CHANNELS; g++) {
            const vec step = load_part(p->guide + first + g * p->stride + p->offsets[t], count) - centre[g];
            distance += step * step;
        }
        total += weights[t] = decay(-p->sharpness * distance);
    }
    int c = 0;
    for (; c + GROUP <= p->channels; c += GROUP)
        mix_channels(p, weights, 1 / total, first + c * p->stride, GROUP, count);
    for (; c < p->channels; c++) mix_channels(p, weights, 1 / total, first + c * p->stride, 1, count);
}

void SIMD(bilateral)(const cbl_bilateral *p)
{
    const cbl_bilateral copy = *p; /* which the stores cannot alias */
    int i = 0;
    for (; i + LANES <= copy.pixels; i += LANES) filter_pixels(&copy, i, LANES);
    if (i < copy.pixels) filter_pixels(&copy, i, copy.pixels - i);
}
