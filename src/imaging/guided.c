#include "imaging/guided.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "imaging/box.h"
#include "linalg/small.h"

/* Bands are filtered a few at a time, so that memory does not grow with them. */
enum { RUN = 4, MAX_TERMS = CBL_MAX_GUIDANCE_CHANNELS + 1 };

typedef struct {
    const cbl_tile *in, *guide;
    int radius, threads, size; /* the last is the guide's bands */
    cbl_tile moments;          /* the means of I, and then the inverse of cov(I, I) + eps */
    cbl_tile terms, means;     /* each has size + 1 runs */
} guided;

static cbl_status measure_guide(guided *g, cbl_tile *products, double eps, cbl_error *err)
{
    const size_t pixels = cbl_window_pixels(g->in->window), n = g->size;
    for (size_t i = 0; i < pixels; i++) {
        const float *guide = g->guide->values + i * n;
        float *to = memcpy(products->values + i * products->bands, guide, n * sizeof *to);
        for (size_t j = 0; j < n * n; j++) to[n + j] = guide[j / n] * guide[j % n];
    }
    CBL_TRY(cbl_box_mean(&g->moments, products, g->radius, g->threads, err));
#pragma omp parallel for num_threads(g->threads)
    for (size_t i = 0; i < pixels; i++) {
        float *mean = g->moments.values + i * g->moments.bands, *square = mean + n;
        double covariance[MAX_TERMS * MAX_TERMS], inverse[MAX_TERMS * MAX_TERMS] = {0};
        for (size_t a = 0; a < n; a++)
            for (size_t b = 0; b < n; b++)
                covariance[a * n + b] = square[a * n + b] - (double)mean[a] * mean[b] + (a == b ? eps : 0);
        if (cbl_cholesky(covariance, g->size)) {
            for (size_t a = 0; a < n; a++) inverse[a * n + a] = 1;
            cbl_cholesky_solve(covariance, g->size, inverse, g->size);
        }
        for (size_t j = 0; j < n * n; j++) square[j] = (float)inverse[j];
    }
    return CBL_OK;
}

/* From the means of I p and p at a pixel, to its a and b. */
static void fit_window(float (*fit)[RUN], const float *means, const float *moments, size_t n)
{
    const float *mean = means + n * RUN, *inverse = moments + n;
    memset(fit, 0, n * sizeof *fit);
    memcpy(fit[n], mean, sizeof *fit);
    for (size_t a = 0; a < n; a++) {
        for (size_t b = 0; b < n; b++)
            for (int c = 0; c < RUN; c++)
                fit[a][c] += inverse[a * n + b] * (means[b * RUN + c] - moments[b] * mean[c]);
        for (int c = 0; c < RUN; c++) fit[n][c] -= fit[a][c] * moments[a];
    }
}

static cbl_status filter_run(guided *g, cbl_tile *out, int first, cbl_error *err)
{
    const size_t pixels = cbl_window_pixels(g->in->window), n = g->size, length = g->terms.bands;
    const int count = CBL_MIN(RUN, out->bands - first);
#pragma omp parallel for num_threads(g->threads)
    for (size_t i = 0; i < pixels; i++)
        for (size_t a = 0; a <= n; a++)
            for (int c = 0; c < RUN; c++)
                g->terms.values[i * length + a * RUN + c] =
                    c < count ? g->in->values[i * g->in->bands + first + c] *
                                    (a < n ? g->guide->values[i * n + a] : 1)
                              : 0;
    CBL_TRY(cbl_box_mean(&g->means, &g->terms, g->radius, g->threads, err));
#pragma omp parallel for num_threads(g->threads)
    for (size_t i = 0; i < pixels; i++)
        if (g->in->valid[i])
            fit_window((float(*)[RUN])(g->terms.values + i * length), g->means.values + i * length,
                       g->moments.values + i * g->moments.bands, n);
    CBL_TRY(cbl_box_mean(&g->means, &g->terms, g->radius, g->threads, err));
    const cbl_window w = out->window;
#pragma omp parallel for num_threads(g->threads)
    for (int row = w.row; row < w.row + w.rows; row++) {
        for (int col = w.col; col < w.col + w.cols; col++) {
            if (!out->valid[cbl_tile_index(out, row, col)]) continue;
            const float *fit = cbl_tile_pixel(&g->means, row, col),
                        *guide = cbl_tile_pixel(g->guide, row, col);
            float *to = memcpy(cbl_tile_pixel(out, row, col) + first, fit + n * RUN, count * sizeof *to);
            for (size_t a = 0; a < n; a++)
                for (int c = 0; c < count; c++) to[c] += fit[a * RUN + c] * guide[a];
        }
    }
    return CBL_OK;
}

static cbl_tile tile_like(const cbl_tile *in, cbl_pool *pool, int bands)
{
    return (cbl_tile){in->window, bands, CBL_NEW(pool, float, cbl_window_pixels(in->window), bands),
                      in->valid};
}

cbl_status cbl_guided_filter(cbl_tile *out, const cbl_tile *in, const cbl_tile *guide, int radius, double eps,
                             int threads, cbl_error *err)
{
    const int n = guide->bands;
    cbl_pool pool = {0};
    guided g = {in,
                guide,
                radius,
                threads,
                n,
                tile_like(in, &pool, n + n * n),
                tile_like(in, &pool, (n + 1) * RUN),
                tile_like(in, &pool, (n + 1) * RUN)};
    cbl_tile products = g.terms; /* borrows its room, since n < RUN */
    products.bands = g.moments.bands;
    cbl_status status = pool.failed ? cbl_out_of_memory(err) : measure_guide(&g, &products, eps, err);
    for (int first = 0; first < out->bands && !status; first += RUN) status = filter_run(&g, out, first, err);
    cbl_pool_free(&pool);
    return status;
}

static void weigh_neighbours(float *to, const cbl_tile *in, const cbl_tile *guide, int row, int col,
                             int radius, float sharpness)
{
    const cbl_window w = cbl_window_grow((cbl_window){row, col, 1, 1}, radius, in->window);
    const float *centre = cbl_tile_pixel(guide, row, col), decay = 1 / (float)(radius * radius);
    float total = 0;
    memset(to, 0, in->bands * sizeof *to);
    for (int i = w.row; i < w.row + w.rows; i++) {
        for (int j = w.col; j < w.col + w.cols; j++) {
            const float *other = cbl_tile_pixel(guide, i, j), *x = cbl_tile_pixel(in, i, j);
            float exponent = decay * (float)((i - row) * (i - row) + (j - col) * (j - col));
            for (int a = 0; a < guide->bands; a++)
                exponent += sharpness * (other[a] - centre[a]) * (other[a] - centre[a]);
            /* Far smaller weights would be subnormal, and slow. */
            if (!in->valid[cbl_tile_index(in, i, j)] || exponent > 100) continue;
            const float weight = expf(-exponent / 2);
            total += weight;
#pragma omp simd
            for (int b = 0; b < in->bands; b++) to[b] += weight * x[b];
        }
    }
    for (int b = 0; b < in->bands; b++) to[b] /= total;
}

void cbl_joint_bilateral_filter(cbl_tile *out, const cbl_tile *in, const cbl_tile *guide, int radius,
                                double sr, int threads)
{
    const cbl_window w = out->window;
#pragma omp parallel for num_threads(threads)
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++)
            if (out->valid[cbl_tile_index(out, row, col)])
                weigh_neighbours(cbl_tile_pixel(out, row, col), in, guide, row, col, radius,
                                 (float)(1 / (sr * sr)));
}
