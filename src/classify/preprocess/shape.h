/* A spectrum's level and its shape. Saved models depend on these formulas. */
#pragma once

#include <math.h>

/* The mean absolute value. */
static inline float cbl_level(const float *x, int bands)
{
    const float share = 1.0f / (float)bands;
    float level = 0;
#pragma omp simd reduction(+ : level)
    for (int b = 0; b < bands; b++) level += share * fabsf(x[b]);
    return level;
}

/* The mean absolute step between bands, over the level. Zero-mean noise has 1.4, uniform noise 0.7, and most
 * spectra less than 0.1. */
static inline float cbl_roughness(const float *x, int bands, float level)
{
    if (!(level > 1e-37f)) return 0;
    const float scale = 1 / (level * (float)bands);
    float r = 0;
#pragma omp simd reduction(+ : r)
    for (int b = 1; b < bands; b++) r += scale * fabsf(x[b] - x[b - 1]);
    return r;
}

/* The level to divide by. It is the spectrum's own, unless that is mostly noise, which would then grow as
 * large as any shape. `r` is its roughness over the one at which the level doubles. */
static inline float cbl_damped_level(float level, float r)
{
    return level * (1 + r * r * r * r);
}

/* u / sqrt(|u| + offset), where u = x / level. The root evens out the noise of dark and bright bands, and the
 * offset keeps it smooth at zero. `shape` may be `x`. */
static inline void cbl_shape_of_spectrum(float *shape, const float *x, int bands, float level, float offset)
{
    const float scale = level > 1e-37f ? 1 / level : 0;
#pragma omp simd
    for (int b = 0; b < bands; b++) {
        const float u = x[b] * scale;
        shape[b] = u / sqrtf(fabsf(u) + offset);
    }
}
