#include "upscale/methods/regress/prior.h"

#include <math.h>

#include "base/numbers.h"
#include "upscale/interpolator.h"

cbl_status cbl_prior_open(cbl_prior *prior, cbl_pool *pool, const cbl_upscale_context *ctx, int count,
                          cbl_error *err)
{
    CBL_TRY(cbl_unguided_open(&prior->eigen, ctx->config, err));
    cbl_eigen_run_options *options = prior->eigen.options;
    options->components = CBL_MIN(options->components, count);
    prior->ctx = *ctx;
    prior->ctx.config = &prior->eigen.config;
    prior->count = count;
    cbl_eigen_network *net = &prior->network;
    CBL_TRY(cbl_eigen_network_open(net, &prior->ctx, err));
    CBL_TRY(cbl_eigen_network_plan(net, pool, options, err));
    cbl_eigen_network_set_blur(net, &ctx->config->blur);
    net->reports = net->frees_streams = true;

    /* The far pixels of one step reach the result only through the tails of the others. What they do together
     * is below rounding, so the steps' margins overlap. */
    const cbl_filter bicubic = cbl_bicubic_enlarge(ctx->config->scale);
    prior->margin = CBL_MAX(net->count ? net->needs.reach + CBL_EIGEN_HIGH_PASS_MARGIN : 0, ctx->sct.margin) +
                    cbl_filter_margin(&bicubic);
    float *shares = CBL_NEW(pool, float, count);
    if (!shares) return cbl_out_of_memory(err);
    for (int k = 0; k < count; k++) shares[k] = (float)cbl_component_share(&ctx->components, k);
    prior->sct = ctx->sct;
    prior->sct.damping = cbl_sct_diagonal_damping(pool, shares, count);
    return prior->sct.damping ? CBL_OK : cbl_out_of_memory(err);
}

/* What a tile's prior is enlarged from. */
typedef struct {
    const cbl_tile *small;
    cbl_interpolator interpolator;
    cbl_eigen_result network;
    cbl_tile leading; /* scratch, for a strip of the network's components */
} parts;

static cbl_status find_parts(parts *p, cbl_prior *prior, cbl_pool *pool, cbl_window window, cbl_error *err)
{
    const cbl_upscale_context *ctx = &prior->ctx;
    const int scale = ctx->config->scale, count = prior->network.count;
    if (count) {
        cbl_tile leading;
        CBL_TRY(cbl_tile_alloc(&leading, pool, p->small->window, count, err));
        leading.valid = p->small->valid;
        cbl_tile_copy_bands(&leading, p->small, leading.window, count);
        CBL_TRY(cbl_eigen_network_predict(&prior->network, pool, &leading, window, &p->network, err));
        CBL_TRY(
            cbl_tile_alloc(&p->leading, pool, (cbl_window){0, 0, scale, window.cols * scale}, count, err));
    }
    static const cbl_footprint everywhere = {0};
    p->interpolator = (cbl_interpolator){.sct = ctx->config->sct ? &prior->sct : NULL,
                                         .scale = scale,
                                         .strip_rows = CBL_INTERPOLATOR_ROWS,
                                         .x = p->small,
                                         .measured = p->small,
                                         .footprint = &everywhere};
    return cbl_interpolator_start(&p->interpolator, ctx->job, window, p->small->window, err);
}

static cbl_status fill_strip(const cbl_prior *prior, parts *p, cbl_tile *strip, cbl_error *err)
{
    const cbl_upscale_context *ctx = &prior->ctx;
    if (prior->network.count == prior->count)
        return cbl_eigen_network_enlarge(&prior->network, &p->network, strip, err);
    CBL_TRY(
        cbl_interpolator_advance(&p->interpolator, ctx->job, strip->window.row / ctx->config->scale, 1, err));
    CBL_TRY(cbl_interpolator_fill(&p->interpolator, ctx->job, strip, strip->window, err));
    if (!prior->network.count) return CBL_OK;
    p->leading.window = strip->window;
    CBL_TRY(cbl_eigen_network_enlarge(&prior->network, &p->network, &p->leading, err));
    cbl_tile_copy_bands(strip, &p->leading, strip->window, p->leading.bands);
    return CBL_OK;
}

static cbl_status enlarge(cbl_prior *prior, cbl_pool *pool, parts *p, cbl_tile *fine, const float *matrix,
                          cbl_tile *mixed, cbl_error *err)
{
    const int scale = prior->ctx.config->scale, cols = mixed->window.cols;
    cbl_tile strip;
    CBL_TRY(find_parts(p, prior, pool, cbl_window_reduced(mixed->window, scale), err));
    CBL_TRY(cbl_tile_alloc(&strip, pool, (cbl_window){0, 0, scale, cols}, prior->count, err));
    for (strip.window = (cbl_window){0}; cbl_window_next(&strip.window, mixed->window, scale, cols);) {
        CBL_TRY(fill_strip(prior, p, &strip, err));
        cbl_tile rows = {.window = strip.window,
                         .bands = mixed->bands,
                         .values = cbl_tile_pixel(mixed, strip.window.row, strip.window.col)};
        cbl_mix_bands(prior->ctx.job, matrix, &strip, NULL, &rows);
        cbl_tile_copy_window(fine, &strip, cbl_window_grow(strip.window, 0, fine->window));
    }
    return CBL_OK;
}

cbl_status cbl_prior_enlarge(cbl_prior *prior, const cbl_tile *small, cbl_tile *fine, const float *matrix,
                             cbl_tile *mixed, cbl_error *err)
{
    cbl_pool pool = {0};
    parts p = {.small = small};
    cbl_status status = enlarge(prior, &pool, &p, fine, matrix, mixed, err);
    cbl_pool_free(&p.interpolator.pool);
    cbl_pool_free(&pool);
    return status;
}

double cbl_prior_bytes(const cbl_prior *prior, cbl_tile_size size, int margin, double tile_bytes)
{
    const cbl_eigen_network *net = &prior->network;
    const double block = prior->ctx.config->scale * prior->ctx.config->scale,
                 pixel = (double)(prior->count * sizeof(float) + sizeof(bool));
    const double enlarging = tile_bytes + 2 * pixel *
                                              (cbl_pixels_with_margin(size, margin + prior->sct.margin) +
                                               block * cbl_size_with_margin(size, margin).cols);
    if (!net->count) return enlarging;
    const double leading =
        (double)((net->count * sizeof(float) + sizeof(bool)) * cbl_window_pixels(size.input));
    return leading + cbl_eigen_result_bytes(net, size, margin) +
           fmax(cbl_eigen_stream_bytes(net, size), enlarging);
}

void cbl_prior_close(cbl_prior *prior)
{
    cbl_eigen_network_close(&prior->network);
    cbl_unguided_close(&prior->eigen);
}
