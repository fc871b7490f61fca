/* The cascade's bilateral filtering: the passes over the components, and the one over the scores. Saved
 * models depend on every number here. */
#include <math.h>
#include <omp.h>
#include <string.h>

#include "base/numbers.h"
#include "classify/features/bins.h"
#include "classify/methods/cascade/cascade.h"
#include "imaging/clusters.h"
#include "kernels/kernels.h"

/* Farther neighbours must be more alike to count. */
static const cbl_bilateral_pass passes[CBL_CASCADE_STAGES - 1] = {
    {1, false, 1.2f}, {2, false, 2.5f}, {4, false, 3}, {6, false, 4}};
const cbl_bilateral_pass cbl_cascade_smoothings[] = {{0}, {1, false, 1}, {2, true, 1}};

int cbl_cascade_reach(int stages)
{
    int reach = 0;
    for (int i = 0; i < stages - 1; i++) reach += cbl_bilateral_reach(passes[i]);
    return reach;
}

typedef struct {
    cbl_block_filter base;
    cbl_cascade_layout layout;
    int threads;
} cascade_filter;

/* The bilateral mean of the spectra of 3 x 3 pixels, with the weights of the first pass. */
static void average_neighbours(float *mean, const cbl_tile *spectra, const cbl_tile *features, int row,
                               int col, int radius)
{
    const cbl_window around = cbl_window_grow((cbl_window){row, col, 1, 1}, radius, features->window);
    const int channels = CBL_MIN(features->bands, CBL_GUIDANCE_CHANNELS);
    const float *own = cbl_tile_pixel(features, row, col);
    float total = 0;
    memset(mean, 0, spectra->bands * sizeof *mean);
    for (int r = around.row; r < around.row + around.rows; r++)
        for (int c = around.col; c < around.col + around.cols; c++) {
            if (!features->valid[cbl_tile_index(features, r, c)]) continue;
            const float weight = expf(-passes[0].sharpness *
                                      cbl_squared_distance(own, cbl_tile_pixel(features, r, c), channels));
            const float *x = cbl_tile_pixel(spectra, r, c);
#pragma omp simd
            for (int b = 0; b < spectra->bands; b++) mean[b] += weight * x[b];
            total += weight;
        }
    const float scale = 1 / total;
#pragma omp simd
    for (int b = 0; b < spectra->bands; b++) mean[b] *= scale;
}

/* Replaces `spectra` by their values in the layout's basis, within `window`. */
static cbl_status change_basis(cbl_tile *spectra, cbl_window window, const cascade_filter *self,
                               cbl_pool *pool, cbl_error *err)
{
    enum { BLOCK = 2 * CBL_ROW_BLOCK };
    const cbl_affine *basis = self->layout.basis;
    const float *offsets = self->layout.offsets;
    const size_t bins = basis->inputs;
    float *blocks = CBL_NEW(pool, float, self->threads, BLOCK, bins);
    cbl_tile changed;
    CBL_TRY(cbl_tile_alloc(&changed, pool, window, basis->outputs, err));
    if (!blocks) return cbl_out_of_memory(err);
#pragma omp parallel for num_threads(self->threads)
    for (int row = window.row; row < window.row + window.rows; row++)
        for (int col = window.col; col < window.col + window.cols; col += BLOCK) {
            const int count = CBL_MIN(BLOCK, window.col + window.cols - col);
            float *block = blocks + (size_t)omp_get_thread_num() * BLOCK * bins;
            for (int i = 0; i < count; i++)
                cbl_bin_and_centre(block + i * bins, cbl_tile_pixel(spectra, row, col + i), spectra->bands,
                                   offsets);
            cbl_affine_multiply(cbl_tile_pixel(&changed, row, col), basis, block, count);
        }
    *spectra = changed;
    return CBL_OK;
}

static cbl_status add_spectra(const cascade_filter *self, cbl_pool *pool, const cbl_tile *spectra,
                              const cbl_tile *features, cbl_tile *out, cbl_error *err)
{
    const cbl_window w = out->window;
    const cbl_cascade_layout layout = self->layout;
    float *means = CBL_NEW(pool, float, self->threads, spectra->bands);
    if (!means) return cbl_out_of_memory(err);
#pragma omp parallel for num_threads(self->threads)
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++) {
            if (!out->valid[cbl_tile_index(out, row, col)]) continue;
            float *bins = cbl_tile_pixel(out, row, col) + layout.stages * layout.components;
            float *mean = means + (size_t)omp_get_thread_num() * spectra->bands;
            cbl_bin_spectrum(bins, cbl_tile_pixel(spectra, row, col), spectra->bands);
            if (!layout.has_means) continue;
            average_neighbours(mean, spectra, features, row, col, layout.mean_radius);
            cbl_bin_spectrum(bins + layout.bins, mean, spectra->bands);
        }
    return CBL_OK;
}

static cbl_status add_stages(const cascade_filter *self, cbl_pool *pool, const cbl_tile *features,
                             cbl_tile *out, cbl_error *err)
{
    const int stages = self->layout.stages, components = features->bands;
    const int border = stages > 1 ? cbl_bilateral_reach(passes[stages - 2]) : 0;
    cbl_planes guidance, images[2];
    CBL_TRY(cbl_planes_new(&guidance, pool, features->window, border, CBL_GUIDANCE_CHANNELS, err));
    for (int i = 0; i < 2; i++)
        CBL_TRY(cbl_planes_new(&images[i], pool, features->window, border, components, err));
    cbl_planes_load_guidance(&guidance, features, components, self->threads);
    cbl_planes_load(&images[0], features, self->threads);
    for (int stage = 0; stage < stages; stage++) {
        const cbl_planes *image = &images[stage % 2];
        const cbl_window needed = cbl_window_grow(
            out->window, cbl_cascade_reach(stages) - cbl_cascade_reach(stage + 1), features->window);
        if (stage)
            cbl_bilateral_filter(image, &images[1 - stage % 2], &guidance, passes[stage - 1], needed,
                                 self->threads);
        cbl_planes_store(image, out, stage * components, self->threads);
    }
    return CBL_OK;
}

static cbl_status apply(const cbl_block_filter *filter, const cbl_tile *spectra, const cbl_tile *features,
                        cbl_tile *out, cbl_error *err)
{
    const cascade_filter *self = (const cascade_filter *)filter;
    cbl_pool pool = {0};
    cbl_status status = add_stages(self, &pool, features, out, err);
    cbl_pool_free(&pool);
    cbl_tile bins = self->layout.bins ? *spectra : (cbl_tile){0};
    if (!status && self->layout.basis)
        status = change_basis(&bins, cbl_window_grow(out->window, self->layout.mean_radius, features->window),
                              self, &pool, err);
    if (!status && self->layout.bins) status = add_spectra(self, &pool, &bins, features, out, err);
    cbl_pool_free(&pool);
    return status;
}

cbl_status cbl_cascade_filter_new(const cbl_block_filter **filter, cbl_cascade_layout layout,
                                  const cbl_prediction *prediction, cbl_error *err)
{
    cascade_filter *self = CBL_NEW(prediction->pool, cascade_filter, 1);
    if (!self) return cbl_out_of_memory(err);
    const size_t planes =
        CBL_GUIDANCE_CHANNELS + 2 * layout.components; /* and half as much again for their borders */
    const int spectra_reach = layout.has_means ? layout.mean_radius : 0;
    *self = (cascade_filter){
        .base = {.reach = CBL_MAX(cbl_cascade_reach(layout.stages), spectra_reach),
                 .spectra_reach = spectra_reach,
                 .channels = layout.stages * layout.components + (1 + layout.has_means) * layout.bins,
                 .pixel_bytes =
                     CBL_MAX(planes * 3 / 2, layout.basis ? (size_t)layout.bins : 0) * sizeof(float),
                 .apply = apply},
        .layout = layout,
        .threads = prediction->job->threads};
    *filter = &self->base;
    return CBL_OK;
}

cbl_status cbl_cascade_smooth_scores(cbl_tile *out, const cbl_tile *scores, const cbl_feature_block *features,
                                     int components, int smoothing, int threads, cbl_error *err)
{
    const cbl_bilateral_pass pass = cbl_cascade_smoothings[smoothing];
    const int border = cbl_bilateral_reach(pass);
    cbl_pool pool = {0};
    cbl_planes guidance, before, after;
    cbl_status status = cbl_planes_new(&guidance, &pool, scores->window, border, CBL_GUIDANCE_CHANNELS, err);
    if (!status) status = cbl_planes_new(&before, &pool, scores->window, border, scores->bands, err);
    if (!status) status = cbl_planes_new(&after, &pool, scores->window, border, scores->bands, err);
    if (!status) { /* Every pixel with data that lies near a wanted one has scores. */
        const cbl_tile feature_tile = cbl_block_tile(features);
        cbl_planes_load_guidance(&guidance, &feature_tile, components, threads);
        cbl_planes_load(&before, scores, threads);
        cbl_bilateral_filter(&after, &before, &guidance, pass, out->window, threads);
        cbl_planes_store(&after, out, 0, threads);
    }
    cbl_pool_free(&pool);
    return status;
}
