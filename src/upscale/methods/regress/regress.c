/* Fusion by local regression. With G the guide and g = Dn G, each leading component x of the cube becomes
 *
 *     z = Up(x) + Up(a) . (G - Up(g)),
 *
 * and SCT then corrects it. The other components get bicubic interpolation and SCT alone.
 *
 * The slopes a are fitted on the small grid, to the Laplacian taken twice: the finest detail there best
 * predicts the detail beyond it. With C = <g g'> and e = x - a0 . g in a Gaussian window,
 *
 *     a = (C + N)^-1 C (a0 + t (C + R)^-1 <g e>).
 *
 * a0 is the least-squares fit to a sample of the whole scene, and the ridge R draws the local fit towards it.
 * Both fits keep only the share t = max(0, 1 - what chance would explain / what they explain), after James
 * and Stein, so an unrelated guide adds nothing. N is the guide's noise, measured in its quietest parts. It
 * is at most the part of the guide that the cube leaves unexplained. SCT is damped by the noise in what the
 * guide leaves unexplained.
 *
 * Sources: injecting a guide's detail with local gains is the GLP-CBD of Aiazzi, Alparone, Baronti and
 * Garzelli, IEEE Trans. GRS, 2002; with several bands, the hypersharpening of Selva et al., IEEE JSTARS,
 * 2015. */
#include <math.h>

#include "base/numbers.h"
#include "upscale/gaps.h"
#include "upscale/method.h"
#include "upscale/methods/regress/slopes.h"

enum { MAX_COMPONENTS = CBL_MAX_FITTED_COMPONENTS, GAP_REACH = 2, MAX_RINGS = 16 };

typedef struct {
    int components;
    double window;
} options;

static const cbl_option option_table[] = {
    {CBL_FIELD(options, components, INT), .initial = "12", .min = 1, .max = MAX_COMPONENTS,
     .help = "principal components that the guide sharpens"},
    {CBL_FIELD(options, window, REAL), .initial = "1.5", .min = 0, .max = 16,
     .help = "deviation of the local fits' window, in the cube's pixels; 0 for one fit to the whole scene"},
    {0},
};

typedef struct {
    cbl_slopes fit;
    cbl_sct sct; /* for the components */
    cbl_pool pool;
} regressor;

static int blur_reach(const cbl_upscale_config *config)
{
    return (int)cbl_divide_up(cbl_filter_margin(&config->blur), config->scale);
}

static cbl_status fit_scene(regressor *r, const cbl_upscale_context *ctx, cbl_source *source, cbl_error *err)
{
    const cbl_upscale_config *config = ctx->config;
    cbl_pool pool = {0};
    cbl_source *components = NULL;
    cbl_pair_sample sample;
    /* Without a margin the guide is mirrored, so that a small scene keeps the pixels at its edges. */
    const int margin = cbl_sample_is_whole(ctx->info, config->scale) ? 0 : blur_reach(config);
    cbl_status status =
        cbl_view_components(&components, ctx->job, source, &ctx->components, r->fit.components, err);
    if (!status)
        status = cbl_sample_pair(&sample, &pool, ctx->job, components, config->guide,
                                 &(cbl_guide_placement){.scale = config->scale}, margin, err);
    if (!status) status = cbl_slopes_fit(&r->fit, &pool, ctx->job, &sample, &config->blur, err);
    cbl_source_free(components);
    cbl_pool_free(&pool);
    return status;
}

/* SCT keeps a share of each component's correction, by the noise in what the guide leaves unexplained. */
static cbl_status set_up_sct(regressor *r, const cbl_upscale_context *ctx, cbl_error *err)
{
    double variances[MAX_COMPONENTS];
    float shares[MAX_COMPONENTS];
    cbl_components unexplained = ctx->components;
    unexplained.variances = variances;
    for (int k = 0; k < r->fit.components; k++) {
        variances[k] = ctx->components.variances[k] * r->fit.unexplained[k];
        shares[k] = (float)cbl_component_share(&unexplained, k);
    }
    r->sct = ctx->sct;
    r->sct.ignores_gaps = true;
    r->sct.damping = cbl_sct_diagonal_damping(&r->pool, shares, r->fit.components);
    return r->sct.damping ? CBL_OK : cbl_out_of_memory(err);
}

static cbl_status analyse(cbl_upscale_context *ctx, cbl_source *source, cbl_error *err)
{
    const cbl_upscale_config *config = ctx->config;
    const options *o = config->options;
    if (ctx->info->bands > CBL_MAX_COMPONENT_BANDS)
        return cbl_fail(err, CBL_ERR_INPUT, "%s has %d bands, and regress takes up to %d", source->name,
                        ctx->info->bands, CBL_MAX_COMPONENT_BANDS);
    if (!ctx->components.count) return CBL_OK; /* a cube without detail leaves nothing to fit */
    cbl_pool pool = {0};
    regressor *r = ctx->state = CBL_NEW(&pool, regressor, 1);
    if (!r) return cbl_out_of_memory(err);
    r->pool = pool;
    const int guide_bands = config->guide->info.bands, count = CBL_MIN(o->components, ctx->components.count);
    r->fit = (cbl_slopes){guide_bands, count, .width = o->window};
    ctx->enlarged_components = count;
    CBL_TRY(fit_scene(r, ctx, source, err));
    CBL_TRY(set_up_sct(r, ctx, err));

    const cbl_filter bicubic = cbl_bicubic_enlarge(config->scale);
    const size_t block = (size_t)config->scale * config->scale;
    ctx->margin = ctx->sct.margin + cbl_filter_margin(&bicubic) + cbl_slopes_reach(&r->fit) +
                  blur_reach(config) + GAP_REACH;
    ctx->pixel_bytes = block * ((count + guide_bands) * sizeof(float) + guide_bands + 2) +
                       cbl_slopes_bytes(&r->fit) + (3 * count + guide_bands + 1) * sizeof(float);
    ctx->column_bytes = (block + ctx->job->threads) * (guide_bands + 1) * (count + 1) * sizeof(float);
    return CBL_OK;
}

/* Puts g in `small`, and G - Up(g) in `fine`. Small gaps are filled first; near larger ones, both are NaN. */
static cbl_status split_guide(cbl_tile *small, cbl_tile *fine, const cbl_upscale_context *ctx, cbl_pool *pool,
                              cbl_window window, cbl_error *err)
{
    const cbl_upscale_config *config = ctx->config;
    const int guide_bands = config->guide->info.bands;
    CBL_TRY(cbl_tile_alloc(small, pool, window, guide_bands, err));
    CBL_TRY(cbl_tile_alloc(fine, pool, cbl_window_enlarged(window, config->scale), guide_bands, err));
    uint8_t *ring = cbl_pool_alloc(pool, cbl_window_pixels(fine->window), guide_bands);
    if (!ring) return cbl_out_of_memory(err);
    CBL_TRY(config->guide->read(config->guide, fine, err));
    cbl_fill_guide_gaps(fine, ring, CBL_MIN(GAP_REACH * config->scale, MAX_RINGS), ctx->job->threads);
    CBL_TRY(cbl_resample(ctx->job, &config->blur, fine, small, err));

    cbl_filter bicubic = cbl_bicubic_enlarge(config->scale);
    const size_t count = cbl_window_pixels(window) * guide_bands;
    for (size_t i = 0; i < count; i++) small->values[i] = -small->values[i];
    CBL_TRY(cbl_resample_add(ctx->job, &bicubic, small, fine, err));
    for (size_t i = 0; i < count; i++) small->values[i] = -small->values[i];
    return CBL_OK;
}

/* sharp += Up(slopes) . detail, a row of the small grid at a time. */
static cbl_status inject(cbl_tile *sharp, const cbl_upscale_context *ctx, cbl_pool *pool,
                         const cbl_tile *slopes, const cbl_tile *detail, cbl_error *err)
{
    const int scale = ctx->config->scale, count = sharp->bands, cols = sharp->window.cols;
    const cbl_filter bicubic = cbl_bicubic_enlarge(scale);
    cbl_tile strip;
    CBL_TRY(cbl_tile_alloc(&strip, pool, (cbl_window){0, 0, scale, cols}, slopes->bands, err));
    for (strip.window = (cbl_window){0}; cbl_window_next(&strip.window, sharp->window, scale, cols);) {
        CBL_TRY(cbl_resample(ctx->job, &bicubic, slopes, &strip, err));
#pragma omp parallel for num_threads(ctx->job->threads) schedule(static)
        for (int row = strip.window.row; row < strip.window.row + scale; row++) {
            const float *a = cbl_tile_pixel(&strip, row, strip.window.col),
                        *d = cbl_tile_pixel(detail, row, strip.window.col);
            float *z = cbl_tile_pixel(sharp, row, strip.window.col);
            for (int col = 0; col < cols; col++, a += strip.bands, d += detail->bands, z += count) {
                if (!cbl_all_present(d, detail->bands)) continue;
                for (int g = 0; g < detail->bands; g++)
                    for (int k = 0; k < count; k++) z[k] += a[g * count + k] * d[g];
            }
        }
    }
    return CBL_OK;
}

static cbl_status enlarge_components(const cbl_upscale_context *ctx, cbl_pool *pool, const cbl_tile *x,
                                     cbl_window core, cbl_tile *fine, cbl_error *err)
{
    const regressor *r = ctx->state;
    const cbl_upscale_config *config = ctx->config;
    const cbl_filter bicubic = cbl_bicubic_enlarge(config->scale);
    cbl_window needed = cbl_window_enlarged(cbl_window_grow(core, r->sct.margin, x->window), config->scale);
    cbl_tile reduced, detail, slopes;
    CBL_TRY(cbl_tile_alloc(fine, pool, needed, x->bands, err));
    CBL_TRY(split_guide(&reduced, &detail, ctx, pool, x->window, err));
    CBL_TRY(cbl_slopes_localise(&slopes, pool, ctx->job, &r->fit, x, x->valid, &reduced, err));
    CBL_TRY(cbl_resample(ctx->job, &bicubic, x, fine, err));
    CBL_TRY(inject(fine, ctx, pool, &slopes, &detail, err));
    return config->sct ? cbl_sct_apply(&r->sct, ctx->job, x, fine, fine, err) : CBL_OK;
}

static void release(cbl_upscale_context *ctx)
{
    if (!ctx->state) return;
    cbl_pool pool = ((regressor *)ctx->state)->pool;
    cbl_pool_free(&pool);
}

const cbl_upscale_method cbl_method_regress = {
    .name = "regress",
    .summary =
        "takes the guide's detail, by local fits to the cube's components; fast, and for scenes of any size",
    .source =
        "cubelens, after Aiazzi, Alparone, Baronti and Garzelli, Context-driven fusion of high spatial and "
        "spectral resolution images, IEEE Trans. GRS, 2002",
    .run_options = option_table,
    .run_options_size = sizeof(options),
    .needs_guide = true,
    .analyse = analyse,
    .enlarge_components = enlarge_components,
    .close = release,
};
