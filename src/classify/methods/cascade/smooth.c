/* The cascade's bilateral filtering: the passes over the components, and the one over the scores. Saved
 * models depend on every number here. */
#include <string.h>

#include "base/numbers.h"
#include "classify/methods/cascade/cascade.h"

enum { MAX_BINS = 256 };

/* Farther neighbours must be more alike to count. */
static const cbl_bilateral_pass passes[CBL_CASCADE_STAGES - 1] = {
    {1, false, 1.2f}, {2, false, 2.5f}, {4, false, 3}, {6, false, 4}};
const cbl_bilateral_pass cbl_cascade_smoothings[] = {{0}, {1, false, 1}, {2, true, 1}};

cbl_cascade_layout cbl_cascade_full_layout(int components, int bands)
{
    return (cbl_cascade_layout){components, CBL_CASCADE_STAGES, CBL_MIN(bands, MAX_BINS)};
}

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

static void bin_spectrum(float *bins, int count, const float *spectrum, int bands)
{
    if (count == bands) {
        memcpy(bins, spectrum, bands * sizeof *bins);
        return;
    }
    for (int i = 0, b = 0; i < count; i++) {
        const int end = (i + 1) * bands / count;
        for (const float share = 1.0f / (float)(end - b); b < end; b++) bins[i] += share * spectrum[b];
    }
}

static void add_spectra(const cascade_filter *self, const cbl_tile *spectra, cbl_tile *out)
{
    const cbl_window w = out->window;
    const int bins = self->layout.bins;
#pragma omp parallel for num_threads(self->threads)
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++)
            if (out->valid[cbl_tile_index(out, row, col)])
                bin_spectrum(cbl_tile_pixel(out, row, col) + out->bands - bins, bins,
                             cbl_tile_pixel(spectra, row, col), spectra->bands);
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
        const cbl_window needed =
            cbl_window_grow(out->window, self->base.reach - cbl_cascade_reach(stage + 1), features->window);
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
    if (self->layout.bins) add_spectra(self, spectra, out);
    cbl_pool pool = {0};
    cbl_status status = add_stages(self, &pool, features, out, err);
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
    *self = (cascade_filter){.base = {.reach = cbl_cascade_reach(layout.stages),
                                      .channels = layout.stages * layout.components + layout.bins,
                                      .pixel_bytes = planes * sizeof(float) * 3 / 2,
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
