/* Fusion by local regression. It starts from the components z0 that `eigen` makes of the cube alone, and
 * takes from the guide G only what those fail to predict:
 *
 *     E = G - W z0,    z = z0 + Up(a) . (E - Up(Dn E)).
 *
 * W is the guide's spectral response. Of G and W z0, the sharper is first blurred to match the other, and
 * both are blurred as far as that hides the guide's faults. SCT then corrects z, so that reducing it gives
 * what reducing z0 does. So where the guide has no data, or the slopes a are zero, the result is eigen's. The
 * components that are not fitted get bicubic interpolation and SCT alone.
 *
 * W and a are fitted on the small grid, to the components x and the reduced guide g. The slopes use the
 * Laplacian taken twice: the finest detail there best predicts the detail beyond it. With C = <g g'> and
 * e = x - a0 . g in a Gaussian window,
 *
 *     a = (C + N)^-1 C (a0 + t (C + R)^-1 <g e>) / (1 + w q).
 *
 * a0 is the least-squares fit to a sample of the whole scene, and the ridge R draws the local fit towards it.
 * Both fits keep only the share t = max(0, 1 - what chance would explain / what they explain), after James
 * and Stein, so an unrelated guide adds nothing. N is the guide's noise, measured in its quietest parts. It
 * is at most the part of the guide that the cube leaves unexplained. SCT is damped by the noise in what the
 * guide leaves unexplained.
 *
 * q is the share of the guide's detail in the window that the cube does not show, as where a roof leans or a
 * shadow has moved. It counts for more where eigen leaves little error: at small scales, and where the cube's
 * detail fades quickly with its fineness. So w = (2 s)^(4 / scale) / 2, where s is the variance of the first
 * component's Laplacian over that of the Laplacian taken twice.
 *
 * Sources: injecting a guide's detail with local gains is the GLP-CBD of Aiazzi, Alparone, Baronti and
 * Garzelli, IEEE Trans. GRS, 2002; with several bands, the hypersharpening of Selva et al., IEEE JSTARS,
 * 2015. Correcting a prior by what it fails to predict, the innovation, is the update of Kalman's filter. */
#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "kernels/matrix.h"
#include "upscale/gaps.h"
#include "upscale/method.h"
#include "upscale/methods/regress/prior.h"
#include "upscale/methods/regress/slopes.h"
#include "upscale/sharpness.h"

enum {
    MAX_COMPONENTS = CBL_MAX_FITTED_COMPONENTS,
    GAP_REACH = 2,
    MAX_RINGS = 16,
    MIN_COMPONENTS = 12, /* fewer would not predict the guide, however few of them it is to sharpen */
    SCT_ROUNDS = 4, /* the guide's detail leaves little to correct, and fewer rounds have a shorter reach */
};

/* The guide is softened by at most the sum of these variances, in fine pixels and in the cube's. More would
 * take its detail away even where it matches, and q deals with the places where it does not. */
static const double max_fine_softening = 1, max_coarse_softening = 0.02;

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
    cbl_prior prior;
    const float *response; /* W, as a packed matrix */
    cbl_filter soften_guide, soften_prediction;
    cbl_sct sct;                    /* for the components */
    int prior_margin, guide_margin; /* the pixels around a tile's core in which each is needed */
    cbl_pool pool;
} regressor;

/* In the cube's pixels, for a filter that reads the fine grid. */
static int reach_of(const cbl_filter *filter, int scale)
{
    return (int)cbl_divide_up(cbl_filter_margin(filter), scale);
}

static cbl_status fit_scene(regressor *r, const cbl_upscale_context *ctx, cbl_source *source, cbl_error *err)
{
    const cbl_upscale_config *config = ctx->config;
    cbl_pool pool = {0};
    cbl_source *components = NULL;
    cbl_pair_sample sample;
    /* Without a margin the guide is mirrored, so that a small scene keeps the pixels at its edges. */
    const int margin =
        cbl_sample_is_whole(ctx->info, config->scale) ? 0 : reach_of(&config->guide_blur, config->scale);
    cbl_status status =
        cbl_view_components(&components, ctx->job, source, &ctx->components, r->fit.components, err);
    if (!status)
        status =
            cbl_sample_pair(&sample, &pool, ctx->job, components, config->guide, config->scale, margin, err);
    if (!status) status = cbl_slopes_fit(&r->fit, &pool, ctx->job, &sample, &config->guide_blur, err);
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
    cbl_sct_options sct = *ctx->config->sct;
    sct.rounds = CBL_MIN(sct.rounds, SCT_ROUNDS);
    r->sct = cbl_sct_of(&sct, &ctx->config->blur);
    r->sct.ignores_gaps = true;
    r->sct.damping = cbl_sct_diagonal_damping(&r->pool, shares, r->fit.components);
    return r->sct.damping ? CBL_OK : cbl_out_of_memory(err);
}

static void match_sharpness(regressor *r, const cbl_upscale_config *config)
{
    const int scale = config->scale;
    const double excess = cbl_blur_variance(&config->guide_blur) - cbl_blur_variance(&config->blur),
                 spared = fmax(0, excess - max_fine_softening / (scale * scale) - max_coarse_softening);
    r->soften_guide = cbl_softening(excess - spared, scale);
    r->soften_prediction = cbl_softening(fmax(-excess, 0) + fmax(config->fault_variance - spared, 0), scale);
}

/* States the margin and the memory that a tile takes. */
static void plan_tiles(regressor *r, cbl_upscale_context *ctx)
{
    const cbl_upscale_config *config = ctx->config;
    const cbl_upscale_context *eigen = &r->prior.ctx;
    const int scale = config->scale, guide_bands = r->fit.guide_bands, count = r->fit.components;
    const cbl_filter bicubic = cbl_bicubic_enlarge(scale);
    const int injected = r->sct.margin + cbl_filter_margin(&bicubic),
              compared = injected + reach_of(&config->blur, scale) + GAP_REACH,
              fitted = injected + cbl_slopes_reach(&r->fit) + reach_of(&config->guide_blur, scale);
    r->prior_margin = compared + reach_of(&r->soften_prediction, scale);
    r->guide_margin = CBL_MAX(fitted, r->prior_margin + reach_of(&r->soften_guide, scale)) + GAP_REACH;
    /* The far pixels of the prior reach the core only through the tails of filters, and the far part of its
     * own margin hardly changes it. What they do together is below rounding, so the two margins overlap. */
    ctx->margin = CBL_MAX(r->prior.margin + cbl_filter_margin(&bicubic),
                          CBL_MAX(r->prior_margin + r->prior.margin / 2, r->guide_margin));

    /* The prior frees its memory before the guide is read. */
    const size_t block = (size_t)scale * scale,
                 guide_bytes =
                     block * (guide_bands * (3 * sizeof(float) + 1) + 3) + cbl_slopes_bytes(&r->fit);
    ctx->pixel_bytes = block * (count * sizeof(float) + 1) + CBL_MAX(eigen->pixel_bytes, guide_bytes) +
                       (5 * count + 2 * guide_bands + 2) * sizeof(float);
    ctx->column_bytes =
        eigen->column_bytes + (block + ctx->job->threads) * (guide_bands + 1) * (count + 1) * sizeof(float);
    ctx->fixed_bytes = eigen->fixed_bytes;
}

static cbl_status analyse(cbl_upscale_context *ctx, cbl_source *source, cbl_error *err)
{
    const cbl_upscale_config *config = ctx->config;
    const options *o = config->options;
    if (ctx->info->bands > CBL_MAX_COMPONENT_BANDS)
        return cbl_fail(err, CBL_ERR_INPUT, "%s has %d bands, and regress takes up to %d", source->name,
                        ctx->info->bands, CBL_MAX_COMPONENT_BANDS);
    if (!ctx->components.count) return CBL_OK; /* a cube without detail leaves nothing to fit */
    regressor *r = ctx->state = calloc(1, sizeof *r);
    if (!r) return cbl_out_of_memory(err);
    const int guide_bands = config->guide->info.bands,
              count = CBL_MIN(CBL_MAX(o->components, MIN_COMPONENTS), ctx->components.count);
    CBL_TRY(cbl_prior_open(&r->prior, &r->pool, ctx, source, count, err));
    r->fit = (cbl_slopes){
        .guide_bands = guide_bands, .components = count, .sharpened = o->components, .width = o->window};
    CBL_TRY(fit_scene(r, ctx, source, err));
    if (!(r->response = cbl_pack_matrix(&r->pool, r->fit.response, count, guide_bands, false)))
        return cbl_out_of_memory(err);
    match_sharpness(r, config);
    if (config->sct) CBL_TRY(set_up_sct(r, ctx, err));
    ctx->enlarged_components = count;
    plan_tiles(r, ctx);
    return CBL_OK;
}

/* The guide in one tile. Small gaps are filled, and larger ones are NaN. */
typedef struct {
    cbl_tile fine, reduced;
    uint8_t *ring; /* not 0 for each value of `fine` that was missing */
} guide_tile;

static int gap_rings(const cbl_upscale_config *config)
{
    return CBL_MIN(GAP_REACH * config->scale, MAX_RINGS);
}

static cbl_status read_guide(guide_tile *guide, const cbl_upscale_context *ctx, cbl_pool *pool,
                             cbl_window window, cbl_error *err)
{
    const cbl_upscale_config *config = ctx->config;
    const int bands = config->guide->info.bands;
    CBL_TRY(cbl_tile_alloc(&guide->reduced, pool, window, bands, err));
    CBL_TRY(cbl_tile_alloc(&guide->fine, pool, cbl_window_enlarged(window, config->scale), bands, err));
    if (!(guide->ring = cbl_pool_alloc(pool, cbl_window_pixels(guide->fine.window), bands)))
        return cbl_out_of_memory(err);
    CBL_TRY(config->guide->read(config->guide, &guide->fine, err));
    cbl_fill_guide_gaps(&guide->fine, guide->ring, gap_rings(config), ctx->job->threads);
    return cbl_resample(ctx->job, &config->guide_blur, &guide->fine, &guide->reduced, err);
}

static void negate(cbl_tile *tile)
{
    const size_t count = cbl_window_pixels(tile->window) * tile->bands;
    for (size_t i = 0; i < count; i++) tile->values[i] = -tile->values[i];
}

/* What was filled into the guide is smooth, and would undo the prior's detail. So E is filled in its place.
 */
static void refill_gaps(cbl_tile *difference, guide_tile *guide, const cbl_upscale_context *ctx)
{
    const cbl_window w = difference->window;
    for (int row = w.row; row < w.row + w.rows; row++) {
        const uint8_t *ring = guide->ring + cbl_tile_index(&guide->fine, row, w.col) * difference->bands;
        float *line = cbl_tile_pixel(difference, row, w.col);
        for (size_t i = 0; i < (size_t)w.cols * difference->bands; i++)
            if (ring[i]) line[i] = NAN;
    }
    cbl_fill_guide_gaps(difference, guide->ring, gap_rings(ctx->config), ctx->job->threads);
}

/* Finds E - Up(Dn E), in the window of the prior. It is NaN near the guide's larger gaps. */
static cbl_status find_innovation(cbl_tile *innovation, const cbl_upscale_context *ctx, cbl_pool *pool,
                                  guide_tile *guide, const cbl_tile *prior, cbl_error *err)
{
    const regressor *r = ctx->state;
    const cbl_job *job = ctx->job;
    const int scale = ctx->config->scale, bands = r->fit.guide_bands;
    const cbl_filter bicubic = cbl_bicubic_enlarge(scale);
    cbl_tile prediction, reduced;
    CBL_TRY(cbl_tile_alloc(&prediction, pool, prior->window, bands, err));
    CBL_TRY(cbl_tile_alloc(innovation, pool, prior->window, bands, err));
    CBL_TRY(cbl_tile_alloc(&reduced, pool, cbl_window_reduced(prior->window, scale), bands, err));
    cbl_mix_bands(job, r->response, prior, NULL, &prediction);
    negate(&prediction);
    CBL_TRY(cbl_resample(job, &r->soften_guide, &guide->fine, innovation, err));
    CBL_TRY(cbl_resample_add(job, &r->soften_prediction, &prediction, innovation, err));
    refill_gaps(innovation, guide, ctx);
    CBL_TRY(cbl_resample(job, &ctx->config->blur, innovation, &reduced, err));
    negate(&reduced);
    return cbl_resample_add(job, &bicubic, &reduced, innovation, err);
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
    const cbl_window needed = cbl_window_grow(core, r->prior_margin, x->window);
    cbl_tile reduced, innovation, slopes;
    guide_tile guide;
    CBL_TRY(cbl_tile_alloc(fine, pool, cbl_window_enlarged(needed, config->scale), x->bands, err));
    CBL_TRY(cbl_prior_enlarge(&r->prior, x, fine, err));
    CBL_TRY(cbl_tile_alloc(&reduced, pool, x->window, x->bands, err));
    CBL_TRY(cbl_resample(ctx->job, &config->blur, fine, &reduced, err));

    CBL_TRY(read_guide(&guide, ctx, pool, cbl_window_grow(core, r->guide_margin, x->window), err));
    CBL_TRY(cbl_slopes_localise(&slopes, pool, ctx->job, &r->fit, x, &guide.reduced, err));
    CBL_TRY(find_innovation(&innovation, ctx, pool, &guide, fine, err));
    CBL_TRY(inject(fine, ctx, pool, &slopes, &innovation, err));
    reduced.valid = x->valid;
    return config->sct ? cbl_sct_apply(&r->sct, ctx->job, &reduced, fine, fine, err) : CBL_OK;
}

static void release(cbl_upscale_context *ctx)
{
    regressor *r = ctx->state;
    if (!r) return;
    cbl_prior_close(&r->prior);
    cbl_pool_free(&r->pool);
    free(r);
}

const cbl_upscale_method cbl_method_regress = {
    .name = "regress",
    .summary =
        "eigen, with the guide's detail added where local fits show that it helps; for scenes of any size",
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
