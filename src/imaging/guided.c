#include "imaging/guided.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "imaging/box.h"
#include "linalg/cholesky.h"

/* Bands are filtered a few at a time, so that memory does not grow with them. */
enum { GROUP = 4, MAX_TERMS = CBL_MAX_GUIDANCE_CHANNELS + 1 };

typedef struct {
    const cbl_tile *in, *guidance;
    int radius, threads, channels; /* `channels` is the guidance's */
    cbl_tile moments;              /* the means of I, and then the inverse of cov(I, I) + eps */
    cbl_tile terms, means;         /* each has channels + 1 groups of bands */
} guided;

static cbl_status measure_guidance(guided *g, cbl_tile *products, double eps, cbl_error *err)
{
    const size_t pixels = cbl_window_pixels(g->in->window), n = g->channels;
    for (size_t i = 0; i < pixels; i++) {
        const float *guidance = g->guidance->values + i * n;
        float *to = memcpy(products->values + i * products->bands, guidance, n * sizeof *to);
        for (size_t j = 0; j < n * n; j++) to[n + j] = guidance[j / n] * guidance[j % n];
    }
    CBL_TRY(cbl_box_mean(&g->moments, products, g->radius, g->threads, err));
#pragma omp parallel for num_threads(g->threads)
    for (size_t i = 0; i < pixels; i++) {
        float *mean = g->moments.values + i * g->moments.bands, *square = mean + n;
        double covariance[MAX_TERMS * MAX_TERMS], inverse[MAX_TERMS * MAX_TERMS] = {0};
        for (size_t a = 0; a < n; a++)
            for (size_t b = 0; b < n; b++)
                covariance[a * n + b] = square[a * n + b] - (double)mean[a] * mean[b] + (a == b ? eps : 0);
        if (cbl_cholesky(covariance, g->channels)) {
            for (size_t a = 0; a < n; a++) inverse[a * n + a] = 1;
            cbl_cholesky_solve(covariance, g->channels, inverse, g->channels);
        }
        for (size_t j = 0; j < n * n; j++) square[j] = (float)inverse[j];
    }
    return CBL_OK;
}

/* Computes a and b at one pixel, from the means of I p and of p. */
static void fit_window(float (*fit)[GROUP], const float *means, const float *moments, size_t n)
{
    const float *mean = means + n * GROUP, *inverse = moments + n;
    memset(fit, 0, n * sizeof *fit);
    memcpy(fit[n], mean, sizeof *fit);
    for (size_t a = 0; a < n; a++) {
        for (size_t b = 0; b < n; b++)
            for (int c = 0; c < GROUP; c++)
                fit[a][c] += inverse[a * n + b] * (means[b * GROUP + c] - moments[b] * mean[c]);
        for (int c = 0; c < GROUP; c++) fit[n][c] -= fit[a][c] * moments[a];
    }
}

static cbl_status filter_group(guided *g, cbl_tile *out, int first, cbl_error *err)
{
    const size_t pixels = cbl_window_pixels(g->in->window), n = g->channels, length = g->terms.bands;
    const int count = CBL_MIN(GROUP, out->bands - first);
#pragma omp parallel for num_threads(g->threads)
    for (size_t i = 0; i < pixels; i++)
        for (size_t a = 0; a <= n; a++)
            for (int c = 0; c < GROUP; c++)
                g->terms.values[i * length + a * GROUP + c] =
                    c < count ? g->in->values[i * g->in->bands + first + c] *
                                    (a < n ? g->guidance->values[i * n + a] : 1)
                              : 0;
    CBL_TRY(cbl_box_mean(&g->means, &g->terms, g->radius, g->threads, err));
#pragma omp parallel for num_threads(g->threads)
    for (size_t i = 0; i < pixels; i++)
        if (g->in->valid[i])
            fit_window((float(*)[GROUP])(g->terms.values + i * length), g->means.values + i * length,
                       g->moments.values + i * g->moments.bands, n);
    CBL_TRY(cbl_box_mean(&g->means, &g->terms, g->radius, g->threads, err));
    const cbl_window w = out->window;
#pragma omp parallel for num_threads(g->threads)
    for (int row = w.row; row < w.row + w.rows; row++) {
        for (int col = w.col; col < w.col + w.cols; col++) {
            if (!out->valid[cbl_tile_index(out, row, col)]) continue;
            const float *fit = cbl_tile_pixel(&g->means, row, col),
                        *guidance = cbl_tile_pixel(g->guidance, row, col);
            float *to = memcpy(cbl_tile_pixel(out, row, col) + first, fit + n * GROUP, count * sizeof *to);
            for (size_t a = 0; a < n; a++)
                for (int c = 0; c < count; c++) to[c] += fit[a * GROUP + c] * guidance[a];
        }
    }
    return CBL_OK;
}

static cbl_tile tile_like(const cbl_tile *in, cbl_pool *pool, int bands)
{
    return (cbl_tile){.window = in->window,
                      .bands = bands,
                      .values = CBL_NEW(pool, float, cbl_window_pixels(in->window), bands),
                      .valid = in->valid};
}

cbl_status cbl_guided_filter(cbl_tile *out, const cbl_tile *in, const cbl_tile *guidance, int radius,
                             double eps, int threads, cbl_error *err)
{
    const int n = guidance->bands;
    cbl_pool pool = {0};
    guided g = {.in = in,
                .guidance = guidance,
                .radius = radius,
                .threads = threads,
                .channels = n,
                .moments = tile_like(in, &pool, n + n * n),
                .terms = tile_like(in, &pool, (n + 1) * GROUP),
                .means = tile_like(in, &pool, (n + 1) * GROUP)};
    cbl_tile products = g.terms; /* reuses that memory, which is large enough as n < GROUP */
    products.bands = g.moments.bands;
    cbl_status status = pool.failed ? cbl_out_of_memory(err) : measure_guidance(&g, &products, eps, err);
    for (int first = 0; first < out->bands && !status; first += GROUP)
        status = filter_group(&g, out, first, err);
    cbl_pool_free(&pool);
    return status;
}

static void weigh_neighbours(float *to, const cbl_tile *in, const cbl_tile *guidance, int row, int col,
                             int radius, float sharpness)
{
    const cbl_window w = cbl_window_grow((cbl_window){row, col, 1, 1}, radius, in->window);
    const float *centre = cbl_tile_pixel(guidance, row, col), decay = 1 / (float)(radius * radius);
    float total = 0;
    memset(to, 0, in->bands * sizeof *to);
    for (int i = w.row; i < w.row + w.rows; i++) {
        for (int j = w.col; j < w.col + w.cols; j++) {
            const float *other = cbl_tile_pixel(guidance, i, j), *x = cbl_tile_pixel(in, i, j);
            float exponent = decay * (float)((i - row) * (i - row) + (j - col) * (j - col));
            for (int a = 0; a < guidance->bands; a++)
                exponent += sharpness * (other[a] - centre[a]) * (other[a] - centre[a]);
            /* Leave out negligible weights, which could be subnormal and slow. */
            if (!in->valid[cbl_tile_index(in, i, j)] || exponent > 100) continue;
            const float weight = expf(-exponent / 2);
            total += weight;
#pragma omp simd
            for (int b = 0; b < in->bands; b++) to[b] += weight * x[b];
        }
    }
    for (int b = 0; b < in->bands; b++) to[b] /= total;
}

void cbl_joint_bilateral_filter(cbl_tile *out, const cbl_tile *in, const cbl_tile *guidance, int radius,
                                double sr, int threads)
{
    const cbl_window w = out->window;
#pragma omp parallel for num_threads(threads)
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++)
            if (out->valid[cbl_tile_index(out, row, col)])
                weigh_neighbours(cbl_tile_pixel(out, row, col), in, guidance, row, col, radius,
                                 (float)(1 / (sr * sr)));
}
