/* Takes the leading components out of a tile, and adds their sharp images to the interpolated rest. */
#include <stdlib.h>

#include "upscale/methods/eigen/blur_estimate.h"

typedef struct {
    cbl_sharpener sharpener;
    const float *to_components, *to_bands;
    cbl_tile fine; /* the sharp components of the tile in hand */
    cbl_pool pool;
} runner;

cbl_status cbl_eigen_open(cbl_enlarger *enlarger, cbl_error *err)
{
    runner *r = enlarger->state = calloc(1, sizeof *r);
    if (!r) return cbl_out_of_memory(err);
    if (enlarger->info->bands > CBL_MAX_COMPONENT_BANDS)
        cbl_notice(enlarger->job, "eigen takes up to %d bands, so this cube gets bicubic and SCT alone",
                   CBL_MAX_COMPONENT_BANDS);
    return cbl_sharpener_open(&r->sharpener, enlarger, err);
}

void cbl_eigen_close(cbl_enlarger *enlarger)
{
    runner *r = enlarger->state;
    if (!r) return;
    cbl_sharpener_close(&r->sharpener);
    cbl_pool_free(&r->pool);
    free(r);
}

cbl_status cbl_eigen_survey(cbl_enlarger *enlarger, cbl_source *source, cbl_error *err)
{
    runner *r = enlarger->state;
    cbl_sharpener *s = &r->sharpener;
    const cbl_upscaling *upscaling = enlarger->upscaling;
    CBL_TRY(cbl_sharpener_choose(s, &r->pool, upscaling->options, err));
    cbl_filter blur = upscaling->blur;
    if (upscaling->blur_is_guess) CBL_TRY(cbl_eigen_safe_blur(&blur, s, source, err));
    if (upscaling->sct) {
        const float *damping = enlarger->sct.damping;
        enlarger->sct = cbl_sct_of(upscaling->sct, &blur);
        enlarger->sct.damping = damping;
    }

    if (s->count == 0) return CBL_OK;

    cbl_sharpener_assume(s, &blur);
    s->reports = true;
    r->to_components = cbl_components_pack(&enlarger->components, &r->pool, s->count, false);
    r->to_bands = cbl_components_pack(&enlarger->components, &r->pool, s->count, true);
    size_t fine_pixels =
        (size_t)upscaling->scale * upscaling->scale + (size_t)s->learned_blur.down * s->learned_blur.down;
    int streams = 1 + (s->components[0].views > 4);
    enlarger->margin = s->margin;
    enlarger->pixel_bytes = (fine_pixels + 5) * (s->count * sizeof(float) + 1);
    enlarger->column_bytes = s->needs.column_bytes;
    enlarger->fixed_bytes = streams * s->needs.fixed_bytes;
    return r->pool.failed ? cbl_out_of_memory(err) : CBL_OK;
}

cbl_status cbl_eigen_prepare(const cbl_enlarger *enlarger, cbl_pool *pool, cbl_tile *in, cbl_window core,
                             cbl_error *err)
{
    runner *r = enlarger->state;
    int count = r->sharpener.count;
    if (count == 0) return CBL_OK;
    cbl_tile small;
    CBL_TRY(cbl_tile_alloc(&small, pool, in->window, count, err));
    cbl_mix_bands(enlarger->job, r->to_components, in, NULL, &small);
    CBL_TRY(cbl_sharpen(&r->sharpener, pool, &small, core, &r->fine, err));
    for (size_t i = 0; i < cbl_window_pixels(small.window) * count; i++) small.values[i] = -small.values[i];
    cbl_mix_bands(enlarger->job, r->to_bands, &small, in, in);
    return CBL_OK;
}

void cbl_eigen_add(const cbl_enlarger *enlarger, cbl_tile *out)
{
    const runner *r = enlarger->state;
    if (r->sharpener.count) cbl_mix_bands(enlarger->job, r->to_bands, &r->fine, out, out);
}

const cbl_sharpener *cbl_eigen_sharpener(const cbl_enlarger *enlarger)
{
    return &((const runner *)enlarger->state)->sharpener;
}
