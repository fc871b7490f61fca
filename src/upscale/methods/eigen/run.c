/* Takes the leading components out of a tile, and adds their sharp images to the interpolated rest. */
#include <stdlib.h>

#include "upscale/methods/eigen/blur_estimate.h"

typedef struct {
    cbl_sharpener sharpener;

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
    enlarger->enlarged_components = s->count;
    size_t fine_pixels =
        (size_t)upscaling->scale * upscaling->scale + (size_t)s->learned_blur.down * s->learned_blur.down;
    int streams = 1 + (s->components[0].views > 4);
    enlarger->margin = s->margin;
    enlarger->pixel_bytes = (fine_pixels + 5) * (s->count * sizeof(float) + 1);
    enlarger->column_bytes = s->needs.column_bytes;
    enlarger->fixed_bytes = streams * s->needs.fixed_bytes;
    return CBL_OK;
}

cbl_status cbl_eigen_enlarge_components(const cbl_enlarger *enlarger, cbl_pool *pool, const cbl_tile *small,
                                        cbl_window core, cbl_tile *fine, cbl_error *err)
{
    runner *r = enlarger->state;
    return cbl_sharpen(&r->sharpener, pool, small, core, fine, err);
}

const cbl_sharpener *cbl_eigen_sharpener(const cbl_enlarger *enlarger)
{
    return &((const runner *)enlarger->state)->sharpener;
}
