/* Loops over rows of numbers. */
#pragma once

#include <stddef.h>

static inline double cbl_dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

static inline float cbl_dot_floats(const float *a, const float *b, size_t count)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

static inline void cbl_add_multiple(double *restrict sum, const double *restrict row, double factor,
                                    size_t count)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++) sum[i] += factor * row[i];
}
