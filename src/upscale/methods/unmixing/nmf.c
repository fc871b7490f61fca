#include "upscale/methods/unmixing/nmf.h"

#include <omp.h>

#include "base/numbers.h"
#include "kernels/matrix.h"
#include "linalg/linalg.h"

enum { BLOCK = 4 * CBL_ROW_BLOCK }; /* pixels that stay in the cache through all their updates */
/* A multiplicative update can never leave zero, and subnormal numbers are slow. */
static const float min_entry = 1e-12F;

cbl_status cbl_nmf_start(cbl_nmf *n, cbl_pool *pool, const cbl_job *job, const cbl_tile *v, int count,
                         double delta, cbl_error *err)
{
    const size_t size = (size_t)count * v->bands;
    *n = (cbl_nmf){.job = job,
                   .v = v,
                   .w = CBL_NEW(pool, double, size),
                   .delta = delta,
                   .gram = CBL_NEW(pool, double, count, count),
                   .numerator = CBL_NEW(pool, double, size),
                   .denominator = CBL_NEW(pool, double, size)};
    return pool->failed ? cbl_out_of_memory(err) : cbl_tile_alloc(&n->h, pool, v->window, count, err);
}

static void rescale(float *restrict h, const float *restrict numerator, const float *restrict denominator,
                    int count)
{
    for (int i = 0; i < count; i++) {
        float value = h[i] * numerator[i] / (denominator[i] + min_entry);
        h[i] = value > min_entry ? value : min_entry;
    }
}

static cbl_status update_blocks(cbl_nmf *n, cbl_pool *pool, int times, cbl_error *err)
{
    const int count = n->h.bands, bands = n->v->bands;
    const size_t pixels = cbl_window_pixels(n->h.window);
    float *w = CBL_NEW(pool, float, count, bands), *gram = CBL_NEW(pool, float, count, count);
    float *bias = CBL_NEW(pool, float, count), *work = CBL_NEW(pool, float, 2, BLOCK, count, n->job->threads);
    if (pool->failed) return cbl_out_of_memory(err);
    cbl_matrix_product(n->job, n->gram, n->w, n->w, count, bands, count, true);
    for (int i = 0; i < count * bands; i++) w[i] = (float)n->w[i];
    for (int i = 0; i < count * count; i++) gram[i] = (float)(n->gram[i] + n->delta * n->delta);
    for (int i = 0; i < count; i++) bias[i] = (float)(n->delta * n->delta);
    const float *packed_w = cbl_pack_matrix(pool, w, bands, count, true);
    const float *packed_gram = cbl_pack_matrix(pool, gram, count, count, false);
    if (pool->failed) return cbl_out_of_memory(err);
#pragma omp parallel for num_threads(n->job->threads) schedule(static)
    for (size_t first = 0; first < pixels; first += BLOCK) {
        const int rows = (int)CBL_MIN(BLOCK, pixels - first);
        float *h = n->h.values + first * count,
              *numerator = work + (size_t)2 * BLOCK * count * omp_get_thread_num();
        float *denominator = numerator + BLOCK * count;
        cbl_multiply(numerator, count, n->v->values + first * bands, bands, rows, bands, packed_w, count,
                     bias);
        for (int time = 0; time < times; time++) {
            cbl_multiply(denominator, count, h, count, rows, count, packed_gram, count, NULL);
            rescale(h, numerator, denominator, rows * count);
        }
    }
    return CBL_OK;
}

cbl_status cbl_nmf_update_abundances(cbl_nmf *n, int times, cbl_error *err)
{
    cbl_pool pool = {0};
    cbl_status status = update_blocks(n, &pool, times, err);
    cbl_pool_free(&pool);
    return status;
}

cbl_status cbl_nmf_update_endmembers(cbl_nmf *n, int times, cbl_error *err)
{
    const int count = n->h.bands, bands = n->v->bands;
    CBL_TRY(cbl_cross(n->numerator, &n->h, n->v, err));
    CBL_TRY(cbl_cross(n->gram, &n->h, &n->h, err));
    for (int time = 0; time < times; time++) {
        cbl_matrix_product(n->job, n->denominator, n->gram, n->w, count, count, bands, false);
        for (int i = 0; i < count * bands; i++)
            n->w[i] = CBL_MAX(n->w[i] * n->numerator[i] / (n->denominator[i] + min_entry), min_entry);
    }
    return CBL_OK;
}
