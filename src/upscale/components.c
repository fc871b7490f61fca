#include "upscale/components.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "cube/chunked_view.h"
#include "kernels/kernels.h"
#include "kernels/matrix.h"
#include "linalg/linalg.h"
#include "upscale/laplacian.h"

enum { RUN = 32 }; /* the local variance is measured over this many neighbouring pixels */
/* A band is noisy beyond this many times the typical variance; up to there, it may hold signal of its own. */
static const double noisy_ratio = 4;
/* In pure noise, a tenth of the runs have less than `quiet_share` of its variance. */
static const double quiet_quantile = 0.1, quiet_share = 0.62;

static cbl_status bound_noise(cbl_components *c, cbl_pool *pool, const cbl_cube_info *info,
                              const cbl_cube_statistics *statistics, cbl_error *err)
{
    int weakest = c->count - 1;
    size_t runs = statistics->sample_count / RUN;
    double *variances = CBL_NEW(pool, double, runs + 1);
    if (!variances) return cbl_out_of_memory(err);
    const float *sample = statistics->samples;
    for (size_t i = 0; i < runs * RUN; i++) {
        double x = 0;
        for (int b = 0; b < c->bands; b++)
            if (!cbl_band_is_bad(info, b)) x += c->axes[(size_t)weakest * c->bands + b] * *sample++;
        variances[i / RUN] += x * x / RUN;
    }
    qsort(variances, runs, sizeof *variances, cbl_compare_reals);
    double quiet = runs ? variances[(size_t)(quiet_quantile * (double)runs)] / quiet_share : INFINITY;
    c->noise = sqrt(fmin(quiet, c->variances[weakest]));
    c->noise_is_bound = true;
    return CBL_OK;
}

/* The noise is the mean variance of the weak components. Strong ones are set aside while they stand out from
 * that mean, but no more than half. n pixels fill at most n components, so all the noise lies in those. */
static void estimate_noise(cbl_components *c, size_t pixels)
{
    int filled = (int)CBL_MIN((size_t)c->count, pixels);
    double noise = 0;
    for (int rank = 0; rank <= filled / 2; rank++) {
        double sum = 0;
        for (int k = rank; k < filled; k++) sum += c->variances[k];
        noise = sum / (c->count - rank) / (1 - rank / (double)pixels);
        if (c->variances[rank] <= c->spread * noise) break;
    }
    c->noise = sqrt(noise);
}

/* Adds the excess noise of noisy bands to each component. The variances are floored at the typical noise, so
 * that copied bands, or too few pixels, do no harm. */
static void add_noisy_bands(cbl_components *c)
{
    double typical = c->noise * c->noise;
    if (!(typical > 0)) return;
    for (int b = 0; b < c->bands; b++) {
        double precision = 0;
        for (int k = 0; k < c->count; k++)
            precision += pow(c->axes[(size_t)k * c->bands + b], 2) / fmax(c->variances[k], typical);
        double excess = precision > 0 ? 1 / precision - noisy_ratio * typical : 0;
        if (!(excess > 0)) continue;
        for (int k = 0; k < c->count; k++) c->noises[k] += excess * pow(c->axes[(size_t)k * c->bands + b], 2);
    }
}

static void orient_axes(cbl_components *c, const cbl_cube_info *info)
{
    for (int k = 0; k < c->count; k++) {
        double *axis = c->axes + (size_t)k * c->bands, sum = 0;
        for (int b = 0; b < c->bands; b++) sum += axis[b];
        /* Exact zeros keep a bad band's values, however wild, out of the good ones. */
        for (int b = 0; b < c->bands; b++) axis[b] *= cbl_band_is_bad(info, b) ? 0 : copysign(1, sum);
        c->variances[k] = fmax(0, c->variances[k]);
    }
}

cbl_status cbl_components_find(cbl_components *c, cbl_pool *pool, const cbl_job *job,
                               const cbl_cube_info *info, const cbl_cube_statistics *statistics, double noise,
                               cbl_error *err)
{
    *c = (cbl_components){.bands = info->bands, .axes = statistics->detail};
    if (!statistics->detail_pixels) return CBL_OK;
    c->variances = CBL_NEW(pool, double, c->bands);
    c->noises = CBL_NEW(pool, double, c->bands);
    if (pool->failed) return cbl_out_of_memory(err);
    CBL_TRY(cbl_symmetric_eigen(job, c->axes, c->bands, c->variances, err));
    /* Constant bands add no component, like bad ones. */
    for (int b = 0; b < c->bands; b++) c->count += !cbl_band_is_bad(info, b) && statistics->squares[b] > 0;
    if (c->count == 0) return CBL_OK;
    orient_axes(c, info);
    /* The variances of noise in B bands, over n pixels, reach (1 + sqrt(B / n))^2 times the true one
     * (Marchenko and Pastur, 1967). */
    c->spread = pow(1 + sqrt(CBL_DETAIL_OVERLAP * c->count / (double)statistics->detail_pixels), 2);

    if (!isnan(noise))
        c->noise = noise;
    else if (statistics->samples)
        CBL_TRY(bound_noise(c, pool, info, statistics, err));
    else
        estimate_noise(c, statistics->detail_pixels);
    for (int k = 0; k < c->count; k++) c->noises[k] = c->noise * c->noise;
    if (isnan(noise) && !c->noise_is_bound) add_noisy_bands(c);
    return CBL_OK;
}

double cbl_component_share(const cbl_components *c, int k)
{
    double threshold = 2 * c->noises[k] + (c->spread - 1) * c->noise * c->noise;
    return c->variances[k] > threshold ? 1 - threshold / c->variances[k] : threshold == 0;
}

cbl_status cbl_components_select(cbl_components *selected, cbl_pool *pool, const cbl_components *all,
                                 int leading, cbl_error *err)
{
    cbl_components *c = selected;
    *c = *all;
    c->count = 0;
    c->axes = CBL_NEW(pool, double, all->count, all->bands);
    c->variances = CBL_NEW(pool, double, all->count);
    c->noises = CBL_NEW(pool, double, all->count);
    if (pool->failed) return cbl_out_of_memory(err);
    for (int k = 0; k < all->count; k++) {
        if (k >= leading && cbl_component_share(all, k) == 0) continue;
        memcpy(c->axes + (size_t)c->count * c->bands, all->axes + (size_t)k * c->bands,
               c->bands * sizeof *c->axes);
        c->variances[c->count] = all->variances[k];
        c->noises[c->count++] = all->noises[k];
    }
    return CBL_OK;
}

float *cbl_components_pack(const cbl_components *c, cbl_pool *pool, int count, bool back)
{
    float *axes = CBL_NEW(pool, float, count, c->bands);
    if (!axes) return NULL;
    for (size_t i = 0; i < (size_t)CBL_MIN(count, c->count) * c->bands; i++) axes[i] = (float)c->axes[i];
    return back ? cbl_pack_matrix(pool, axes, count, c->bands, false)
                : cbl_pack_matrix(pool, axes, c->bands, count, true);
}

void cbl_mix_bands_in(const cbl_job *job, const float *packed, const cbl_tile *from, const cbl_tile *add,
                      cbl_tile *to, cbl_window window)
{
    const cbl_kernels *kernels = cbl_kernels_select();

#pragma omp parallel for num_threads(job->threads) schedule(static)
    for (int row = window.row; row < window.row + window.rows; row++)
        kernels->product(
            &(cbl_product){.rows = window.cols,
                           .taps = 1,
                           .depth = from->bands,
                           .cols = to->bands,
                           .a = {.data = cbl_tile_pixel(from, row, window.col), .stride = from->bands},
                           .packed = packed,
                           .add = add ? cbl_tile_pixel(add, row, window.col) : NULL,
                           .add_stride = to->bands,
                           .c = cbl_tile_pixel(to, row, window.col),
                           .c_stride = to->bands});
}

void cbl_mix_bands(const cbl_job *job, const float *packed, const cbl_tile *from, const cbl_tile *add,
                   cbl_tile *to)
{
    cbl_mix_bands_in(job, packed, from, add, to, to->window);
}

typedef struct {
    cbl_chunked_view view;
    const cbl_job *job;
    const float *packed;
} component_view;

static void project_piece(const cbl_chunked_view *view, cbl_tile *piece, cbl_tile *tile)
{
    const component_view *self = (const component_view *)view;
    /* A bad band has no weight, but a NaN in it would still spread to the components. */
    for (int b = 0; b < piece->bands; b++) {
        if (!cbl_band_is_bad(&view->parent->info, b)) continue;
        for (size_t p = 0; p < cbl_window_pixels(piece->window); p++) piece->values[p * piece->bands + b] = 0;
    }
    cbl_mix_bands_in(self->job, self->packed, piece, NULL, tile, piece->window);
}

cbl_status cbl_view_components(cbl_source **view, const cbl_job *job, cbl_source *parent,
                               const cbl_components *components, int count, cbl_error *err)
{
    component_view *self = cbl_source_new(sizeof *self, parent->name);
    if (!self) return cbl_out_of_memory(err);
    *view = &self->view.base;
    self->view.base.info = (cbl_cube_info){parent->info.rows, parent->info.cols, .bands = count};
    self->view.convert = project_piece;
    self->job = job;
    self->packed = cbl_components_pack(components, &self->view.base.pool, count, false);
    return self->view.base.pool.failed ? cbl_out_of_memory(err)
                                       : cbl_chunked_view_start(&self->view, parent, err);
}
