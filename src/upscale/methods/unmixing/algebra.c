#include "upscale/methods/unmixing/algebra.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "imaging/covariance.h"
#include "kernels/matrix.h"
#include "linalg/cholesky.h"
#include "linalg/linalg.h"
#include "upscale/components.h"

enum { SUMMED_ROWS = 512 }; /* in float32, before the sums go to doubles */
static const double min_ridge = 1e-10;

cbl_status cbl_times(const cbl_job *job, cbl_tile *to, const cbl_tile *from, const double *matrix, int how,
                     cbl_error *err)
{
    cbl_pool pool = {0};
    float *values = CBL_NEW(&pool, float, from->bands, to->bands);
    if (!values) return cbl_out_of_memory(err);
    for (int i = 0; i < from->bands * to->bands; i++) values[i] = (float)matrix[i];
    float *packed = cbl_pack_matrix(&pool, values, from->bands, to->bands, how & CBL_TRANSPOSED);
    if (packed) cbl_mix_bands(job, packed, from, how & CBL_ADDED ? to : NULL, to);
    cbl_pool_free(&pool);
    return packed ? CBL_OK : cbl_out_of_memory(err);
}

cbl_status cbl_cross(double *product, const cbl_tile *a, const cbl_tile *b, cbl_error *err)
{
    const size_t pixels = cbl_window_pixels(a->window), size = (size_t)a->bands * b->bands;
    float *sums = malloc(size * sizeof *sums);
    if (!sums) return cbl_out_of_memory(err);
    memset(product, 0, size * sizeof *product);
    for (size_t p = 0; p < pixels; p += SUMMED_ROWS) {
        memset(sums, 0, size * sizeof *sums);
        cbl_kernels_select()->outer_product(
            &(cbl_outer_product){.rows = (int)CBL_MIN(SUMMED_ROWS, pixels - p),
                                 .taps = 1,
                                 .depth = a->bands,
                                 .cols = b->bands,
                                 .a = {.data = a->values + p * a->bands, .stride = a->bands},
                                 .g = b->values + p * b->bands,
                                 .g_stride = b->bands,
                                 .sums = sums});
        for (size_t i = 0; i < size; i++) product[i] += sums[i];
    }
    free(sums);
    return CBL_OK;
}

void cbl_add_scaled(const cbl_job *job, cbl_tile *to, const cbl_tile *x, double factor, const cbl_tile *y)
{
    const size_t count = cbl_value_count(to);
#pragma omp parallel for simd num_threads(job->threads) schedule(static)
    for (size_t i = 0; i < count; i++) to->values[i] = x->values[i] + (float)factor * y->values[i];
}

cbl_status cbl_solve_shifted(const double *matrix, int size, double shift, double *sides, int count,
                             cbl_error *err)
{
    double *factor = malloc((size_t)size * size * sizeof *factor), largest = 0;
    if (!factor) return cbl_out_of_memory(err);
    for (int i = 0; i < size; i++) largest = fmax(largest, matrix[i * (size + 1)]);
    bool solved = false;
    double ridge = min_ridge;
    while (!solved && ridge < 1) { /* rounding to float32 may have left the matrix a little indefinite */
        memcpy(factor, matrix, (size_t)size * size * sizeof *factor);
        for (int i = 0; i < size; i++) factor[i * (size + 1)] += shift + ridge * (largest > 0 ? largest : 1);
        solved = cbl_cholesky(factor, size);
        ridge *= 100;
    }
    if (solved) cbl_cholesky_solve(factor, size, sides, count);
    free(factor);
    return solved ? CBL_OK : cbl_fail(err, CBL_ERR_INPUT, "the fusion diverged; check the data's values");
}

cbl_status cbl_find_axes(cbl_axes *axes, cbl_pool *pool, const cbl_job *job, const cbl_tile *x, bool centred,
                         cbl_error *err)
{
    const int bands = x->bands;
    cbl_covariance c;
    CBL_TRY(cbl_covariance_start(&c, pool, job, bands, NULL, err));
    for (size_t p = 0; p < cbl_window_pixels(x->window); p++) cbl_covariance_add(&c, x->values + p * bands);
    cbl_covariance_finish(&c);
    if (!centred) {
        for (int i = 0; i < bands * bands; i++) c.matrix[i] += c.mean[i / bands] * c.mean[i % bands];
    }
    *axes = (cbl_axes){c.mean, c.matrix, CBL_NEW(pool, double, bands)};
    if (!axes->variances) return cbl_out_of_memory(err);
    CBL_TRY(cbl_symmetric_eigen(job, axes->axes, bands, axes->variances, err));
    for (int k = 0; k < bands; k++) cbl_make_largest_positive(axes->axes + (size_t)k * bands, bands);
    return CBL_OK;
}
