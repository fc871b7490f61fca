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

/* The level to divide by. It is the spectrum's own, unless that is mostly noise, which would then grow as
 * large as any shape. With r the mean absolute step between bands over the level, it is raised by 1 + (r /
 * roughness)^4. Zero-mean noise has an r of 1.4, and most spectra less than 0.1. */
static inline float cbl_damped_level(const float *x, int bands, float level, float roughness)
{
    if (!(level > 1e-37f)) return level;
    const float scale = 1 / (level * (float)bands) / roughness;
    float r = 0;
#pragma omp simd reduction(+ : r)
    for (int b = 1; b < bands; b++) r += scale * fabsf(x[b] - x[b - 1]);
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
