#include "upscale/methods/regress/prior.h"

#include <string.h>

#include "base/numbers.h"
#include "upscale/methods/eigen/eigen.h"

cbl_status cbl_prior_open(cbl_prior *prior, cbl_pool *pool, const cbl_upscale_context *ctx, cbl_source *cube,
                          int count, cbl_error *err)
{
    CBL_TRY(cbl_unguided_open(&prior->eigen, ctx->config, err));
    cbl_eigen_run_options *options = prior->eigen.options;
    options->components = CBL_MIN(options->components, count);
    prior->eigen.config.blur_is_guess = false;
    prior->ctx = *ctx;
    prior->ctx.config = &prior->eigen.config;
    prior->ctx.state = NULL;
    CBL_TRY(cbl_eigen_open(&prior->ctx, err));
    CBL_TRY(cbl_eigen_analyse(&prior->ctx, cube, err));

    const cbl_filter bicubic = cbl_bicubic_enlarge(ctx->config->scale);
    prior->margin = CBL_MAX(prior->ctx.margin, ctx->sct.margin + cbl_filter_margin(&bicubic));
    float *shares = CBL_NEW(pool, float, count);
    if (!shares) return cbl_out_of_memory(err);
    for (int k = 0; k < count; k++) shares[k] = (float)cbl_component_share(&ctx->components, k);
    prior->sct = ctx->sct;
    prior->sct.damping = cbl_sct_diagonal_damping(pool, shares, count);
    return prior->sct.damping ? CBL_OK : cbl_out_of_memory(err);
}

/* Copies the first `count` bands of each pixel in `window`. */
static void copy_bands(cbl_tile *to, const cbl_tile *from, cbl_window window, int count)
{
    for (int row = window.row; row < window.row + window.rows; row++)
        for (int col = window.col; col < window.col + window.cols; col++)
            memcpy(cbl_tile_pixel(to, row, col), cbl_tile_pixel(from, row, col), count * sizeof(float));
}

static cbl_status enlarge(const cbl_prior *prior, cbl_pool *pool, const cbl_tile *small, cbl_tile *fine,
                          cbl_error *err)
{
    const cbl_upscale_context *ctx = &prior->ctx;
    const cbl_window core = cbl_window_reduced(fine->window, ctx->config->scale);
    cbl_tile presharpened, leading, sharp;
    if (ctx->config->sct) {
        CBL_TRY(cbl_sct_presharpen(&presharpened, pool, &prior->sct, ctx->job, small, core, err));
        CBL_TRY(cbl_sct_interpolate(&prior->sct, ctx->job, small, &presharpened, fine, err));
    } else {
        const cbl_filter bicubic = cbl_bicubic_enlarge(ctx->config->scale);
        CBL_TRY(cbl_resample(ctx->job, &bicubic, small, fine, err));
    }
    if (!ctx->enlarged_components) return CBL_OK;

    CBL_TRY(cbl_tile_alloc(&leading, pool, small->window, ctx->enlarged_components, err));
    leading.valid = small->valid;
    copy_bands(&leading, small, small->window, leading.bands);
    CBL_TRY(cbl_eigen_enlarge_components(ctx, pool, &leading, core, &sharp, err));
    copy_bands(fine, &sharp, fine->window, sharp.bands);
    return CBL_OK;
}

cbl_status cbl_prior_enlarge(const cbl_prior *prior, const cbl_tile *small, cbl_tile *fine, cbl_error *err)
{
    cbl_pool pool = {0};
    cbl_status status = enlarge(prior, &pool, small, fine, err);
    cbl_pool_free(&pool);
    return status;
}

void cbl_prior_close(cbl_prior *prior)
{
    cbl_eigen_close(&prior->ctx);
    cbl_unguided_close(&prior->eigen);
}
