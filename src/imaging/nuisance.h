/* Changes of a spectrum that say nothing about its material, such as those of the light. */
#pragma once

#include <stddef.h>

/* Their covariance is the sum of r r' over the rows r. A zeroed one stands for no changes. */
typedef struct {
    int count;
    const float *rows; /* count x bands */
} cbl_nuisance;

/* Adds that covariance to a bands x bands matrix, after multiplying each band by its scale. `scales` may be
 * NULL. */
static inline void cbl_nuisance_add_to(double *matrix, cbl_nuisance nuisance, size_t bands,
                                       const double *scales)
{
    for (const float *r = nuisance.rows; r && r < nuisance.rows + nuisance.count * bands; r += bands)
        for (size_t a = 0; a < bands; a++)
            for (size_t b = 0; b < bands; b++)
                matrix[a * bands + b] += (double)r[a] * r[b] * (scales ? scales[a] * scales[b] : 1);
}
