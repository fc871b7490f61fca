#include "upscale/blur/conversion.h"

#include "imaging/blur.h"
#include "upscale/frequency_response.h"

static bool are_equal(const cbl_filter *a, const cbl_filter *b)
{
    bool equal = a->first == b->first && a->taps == b->taps;
    for (int t = 0; equal && t < a->taps; t++) equal = a->weights[t] == b->weights[t];
    return equal;
}

cbl_status cbl_blur_converter_open(cbl_blur_converter *conversion, cbl_upscale_context *ctx, cbl_error *err)
{
    const cbl_upscale_config *config = ctx->config;
    cbl_filter learned;
    CBL_TRY(cbl_parse_blur_filter(&learned, config->model->blur, config->model->scale, err));
    conversion->is_needed =
        config->sct && !config->model->has_first_rules && !are_equal(&config->blur, &learned);
    if (!conversion->is_needed) return CBL_OK;
    conversion->filter = cbl_blur_conversion(&config->blur, &learned);
    ctx->margin += cbl_filter_margin(&conversion->filter);
    ctx->pixel_bytes += 2 * (ctx->info->bands * sizeof(float) + 1);
    return CBL_OK;
}

cbl_status cbl_blur_converter_apply(cbl_tile *converted, cbl_pool *pool, const cbl_blur_converter *conversion,
                                    const cbl_upscale_context *ctx, const cbl_tile *in, cbl_error *err)
{
    *converted = *in;
    if (!conversion->is_needed) return CBL_OK;
    cbl_tile change;
    CBL_TRY(cbl_tile_alloc(&change, pool, in->window, in->bands, err));
    CBL_TRY(cbl_tile_alloc(converted, pool, in->window, in->bands, err));
    converted->valid = in->valid;
    CBL_TRY(cbl_resample(ctx->job, &conversion->filter, in, &change, err));
    const size_t count = cbl_value_count(in);
    for (size_t i = 0; i < count; i += in->bands)
        for (int b = 0; b < in->bands; b++)
            change.values[i + b] =
                cbl_band_is_bad(ctx->info, b) ? 0 : change.values[i + b] - in->values[i + b];
    if (ctx->sct.damping)
        cbl_mix_bands(ctx->job, ctx->sct.damping, &change, in, converted);
    else
        for (size_t i = 0; i < count; i++) converted->values[i] = in->values[i] + change.values[i];
    return CBL_OK;
}
