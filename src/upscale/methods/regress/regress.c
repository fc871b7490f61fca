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
#include <string.h>

#include "base/numbers.h"
#include "kernels/matrix.h"
#include "upscale/blur/sharpness.h"
#include "upscale/gaps.h"
#include "upscale/method.h"
#include "upscale/methods/regress/prior.h"
#include "upscale/methods/regress/slopes.h"

enum {
    MAX_COMPONENTS = CBL_MAX_FITTED_COMPONENTS,
    GAP_REACH = 2,
    MAX_RINGS = 16,
    MIN_COMPONENTS = 12, /* fewer would not predict the guide, however few of them it is to sharpen */
    SCT_ROUNDS = 4, /* the guide's detail leaves little to correct, and fewer rounds have a shorter reach */
};

/* The guide is softened by at most this variance, in fine pixels, so the result is sharp at every scale. More
 * would take its detail away even where it matches, and q deals with the places where it does not. */
static const double max_softening = 0.5;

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
    cbl_sct sct; /* for the components */
    /* The pixels around a tile's core in which each is needed. */
    int injected_margin, prior_margin, guide_margin;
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
                 spared = fmax(0, excess - max_softening / (scale * scale));
    r->soften_guide = cbl_softening(excess - spared, scale);
    r->soften_prediction = cbl_softening(fmax(-excess, 0) + fmax(config->fault_variance - spared, 0), scale);
}

/* The far pixels of a step reach the core only through the tails of the later steps' filters. What they do
 * together is below rounding, so the margins overlap. */
static void plan_margins(regressor *r, cbl_upscale_context *ctx)
{
    const cbl_upscale_config *config = ctx->config;
    const int scale = config->scale;
    const cbl_filter bicubic = cbl_bicubic_enlarge(scale);
    const int overlapped = CBL_MAX(r->sct.margin / 2, cbl_filter_margin(&bicubic)),
              softened = CBL_MAX(reach_of(&r->soften_prediction, scale), reach_of(&r->soften_guide, scale)),
              compared = overlapped + reach_of(&config->blur, scale) + CBL_MAX(softened, GAP_REACH),
              fitted = overlapped + cbl_slopes_reach(&r->fit) + reach_of(&config->guide_blur, scale);
    r->injected_margin = r->sct.margin;
    r->prior_margin = CBL_MAX(r->injected_margin, compared);
    r->guide_margin = CBL_MAX(r->prior_margin, fitted);
    ctx->margin = CBL_MAX(r->prior.margin, CBL_MAX(r->prior_margin + r->prior.margin / 2, r->guide_margin));
}

/* Each step of enlarge_components frees what the next ones do not need. */
static double tile_bytes(const cbl_upscale_context *ctx, cbl_tile_size size)
{
    const regressor *r = ctx->state;
    const int scale = ctx->config->scale, guide_bands = r->fit.guide_bands, count = r->fit.components;
    const double block = scale * scale, guided = cbl_pixels_with_margin(size, r->guide_margin),
                 colour = (double)(guide_bands * sizeof(float) + sizeof(bool)),
                 pixel = (double)(count * sizeof(float) + sizeof(bool));
    const double fine = block * pixel * (double)cbl_window_pixels(size.core),
                 innovation = block * colour * cbl_pixels_with_margin(size, r->prior_margin),
                 guide = (block * (colour + guide_bands) + 2 * colour) * guided;
    const cbl_window injected = cbl_size_with_margin(size, r->injected_margin);
    const double fitting = (double)cbl_slopes_bytes(&r->fit) * guided,
                 strips = (block + ctx->job->threads) * (guide_bands + 1) * pixel * injected.cols,
                 injecting = guide_bands * pixel * guided + strips +
                             (scale + 2) * pixel * (double)cbl_window_pixels(injected);
    return fmax(cbl_prior_bytes(&r->prior, size, r->prior_margin, fine + innovation),
                fine + innovation + fmax(guide, colour * guided + fmax(fitting, injecting)));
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
    CBL_TRY(cbl_prior_open(&r->prior, &r->pool, ctx, count, err));
    r->fit = (cbl_slopes){
        .guide_bands = guide_bands, .components = count, .sharpened = o->components, .width = o->window};
    CBL_TRY(fit_scene(r, ctx, source, err));
    if (!(r->response = cbl_pack_matrix(&r->pool, r->fit.response, count, guide_bands, false)))
        return cbl_out_of_memory(err);
    match_sharpness(r, config);
    if (config->sct) CBL_TRY(set_up_sct(r, ctx, err));
    ctx->enlarged_components = count;
    plan_margins(r, ctx);
    return CBL_OK;
}

/* The work on one tile. */
typedef struct {
    const cbl_upscale_context *ctx;
    const cbl_tile *x;
    cbl_window core;
    cbl_tile *fine;
    cbl_tile innovation;    /* E - Up(Dn E); NaN near the guide's larger gaps */
    cbl_tile reduced_guide; /* likewise */
    cbl_tile slopes;
    cbl_pool pool, step_pool; /* the second is freed after each step */
} tile_work;

static cbl_window window_with(const tile_work *w, int margin)
{
    return cbl_window_grow(w->core, margin, w->x->window);
}

static int gap_rings(const cbl_upscale_config *config)
{
    return CBL_MIN(GAP_REACH * config->scale, MAX_RINGS);
}

static void negate(cbl_tile *tile)
{
    const size_t count = cbl_window_pixels(tile->window) * tile->bands;
    for (size_t i = 0; i < count; i++) tile->values[i] = -tile->values[i];
}

/* Sets `fine` to z0, and the innovation to -W z0. */
static cbl_status predict(tile_work *w, cbl_error *err)
{
    regressor *r = w->ctx->state;
    const cbl_window window = cbl_window_enlarged(window_with(w, r->prior_margin), w->ctx->config->scale);
    cbl_tile prediction;
    CBL_TRY(cbl_tile_alloc(&prediction, &w->step_pool, window, r->fit.guide_bands, err));
    CBL_TRY(cbl_prior_enlarge(&r->prior, w->x, w->fine, r->response, &prediction, err));
    negate(&prediction);
    CBL_TRY(cbl_tile_alloc(&w->innovation, &w->pool, window, prediction.bands, err));
    return cbl_resample(w->ctx->job, &r->soften_prediction, &prediction, &w->innovation, err);
}

/* What was filled into the guide is smooth, and would undo the prior's detail. So E is filled in its place.
 * `ring` is not 0 for each value of the guide that was missing. */
static void refill_gaps(cbl_tile *difference, const cbl_tile *guide, uint8_t *ring,
                        const cbl_upscale_context *ctx)
{
    const cbl_window w = difference->window;
    for (int row = w.row; row < w.row + w.rows; row++) {
        const uint8_t *was_missing = ring + cbl_tile_index(guide, row, w.col) * difference->bands;
        float *line = cbl_tile_pixel(difference, row, w.col);
        for (size_t i = 0; i < (size_t)w.cols * difference->bands; i++)
            if (was_missing[i]) line[i] = NAN;
    }
    cbl_fill_guide_gaps(difference, ring, gap_rings(ctx->config), ctx->job->threads);
}

/* Reads the guide and fills its small gaps. Then reduces it, and completes the innovation. */
static cbl_status compare_with_guide(tile_work *w, cbl_error *err)
{
    const regressor *r = w->ctx->state;
    const cbl_upscale_config *config = w->ctx->config;
    const cbl_job *job = w->ctx->job;
    const int bands = r->fit.guide_bands;
    const cbl_window window = window_with(w, r->guide_margin);
    const cbl_filter bicubic = cbl_bicubic_enlarge(config->scale);
    cbl_tile guide, reduced;
    CBL_TRY(cbl_tile_alloc(&w->reduced_guide, &w->pool, window, bands, err));
    CBL_TRY(cbl_tile_alloc(&reduced, &w->step_pool, window_with(w, r->prior_margin), bands, err));
    CBL_TRY(cbl_tile_alloc(&guide, &w->step_pool, cbl_window_enlarged(window, config->scale), bands, err));
    uint8_t *ring = cbl_pool_alloc(&w->step_pool, cbl_window_pixels(guide.window), bands);
    if (!ring) return cbl_out_of_memory(err);
    CBL_TRY(config->guide->read(config->guide, &guide, err));
    cbl_fill_guide_gaps(&guide, ring, gap_rings(config), job->threads);
    CBL_TRY(cbl_resample(job, &config->guide_blur, &guide, &w->reduced_guide, err));

    CBL_TRY(cbl_resample_add(job, &r->soften_guide, &guide, &w->innovation, err));
    refill_gaps(&w->innovation, &guide, ring, w->ctx);
    CBL_TRY(cbl_resample(job, &config->blur, &w->innovation, &reduced, err));
    negate(&reduced);
    return cbl_resample_add(job, &bicubic, &reduced, &w->innovation, err);
}

static cbl_status fit_slopes(tile_work *w, cbl_error *err)
{
    const regressor *r = w->ctx->state;
    const cbl_filter bicubic = cbl_bicubic_enlarge(w->ctx->config->scale);
    const cbl_window window = cbl_window_grow(window_with(w, r->injected_margin), cbl_filter_margin(&bicubic),
                                              w->reduced_guide.window);
    CBL_TRY(cbl_tile_alloc(&w->slopes, &w->pool, window, r->fit.guide_bands * r->fit.components, err));
    return cbl_slopes_localise(&w->slopes, &w->step_pool, w->ctx->job, &r->fit, w->x, &w->reduced_guide, err);
}

/* Fills `detail` with slopes . innovation, and adds that to the part of `fine` that it covers. `slopes` are
 * on the fine grid. */
static void inject_strip(const tile_work *w, const cbl_tile *slopes, cbl_tile *detail)
{
    const cbl_window strip = detail->window;
    const int count = detail->bands, bands = w->innovation.bands;
#pragma omp parallel for num_threads(w->ctx->job->threads) schedule(static)
    for (int row = strip.row; row < strip.row + strip.rows; row++) {
        const float *a = cbl_tile_pixel(slopes, row, strip.col),
                    *e = cbl_tile_pixel(&w->innovation, row, strip.col);
        float *d = cbl_tile_pixel(detail, row, strip.col);
        memset(d, 0, (size_t)strip.cols * count * sizeof *d);
        for (int col = 0; col < strip.cols; col++, a += slopes->bands, e += bands, d += count) {
            if (!cbl_all_present(e, bands)) continue;
            for (int g = 0; g < bands; g++)
                for (int k = 0; k < count; k++) d[k] += a[g * count + k] * e[g];
        }
        const cbl_window core = w->fine->window;
        if (!cbl_window_holds(core, row, core.col)) continue;
        const float *from = cbl_tile_pixel(detail, row, core.col);
        float *z = cbl_tile_pixel(w->fine, row, core.col);
        for (size_t i = 0; i < (size_t)core.cols * count; i++) z[i] += from[i];
    }
}

/* Adds the guide's detail, a row of the small grid at a time. SCT then takes away what reducing that detail
 * leaves of it. For that, each strip is kept once it is reduced across. */
static cbl_status inject(tile_work *w, cbl_error *err)
{
    const regressor *r = w->ctx->state;
    const cbl_upscale_config *config = w->ctx->config;
    const cbl_job *job = w->ctx->job;
    const cbl_filter bicubic = cbl_bicubic_enlarge(config->scale), same = cbl_identity_filter();
    const cbl_window small = window_with(w, r->injected_margin),
                     all = cbl_window_enlarged(small, config->scale), size = {0, 0, config->scale, all.cols};
    const int count = w->fine->bands;
    cbl_tile slopes, detail, narrowed, error;
    CBL_TRY(cbl_tile_alloc(&slopes, &w->step_pool, size, w->slopes.bands, err));
    CBL_TRY(cbl_tile_alloc(&detail, &w->step_pool, size, count, err));
    CBL_TRY(cbl_tile_alloc(&narrowed, &w->step_pool, (cbl_window){all.row, small.col, all.rows, small.cols},
                           count, err));
    for (cbl_window strip = {0}; cbl_window_next(&strip, all, size.rows, size.cols);) {
        slopes.window = detail.window = strip;
        CBL_TRY(cbl_resample(job, &bicubic, &w->slopes, &slopes, err));
        inject_strip(w, &slopes, &detail);
        cbl_tile rows = {.window = {strip.row, small.col, strip.rows, small.cols},
                         .bands = count,
                         .values = cbl_tile_pixel(&narrowed, strip.row, small.col)};
        if (config->sct) CBL_TRY(cbl_resample_axes(job, &same, &config->blur, &detail, &rows, err));
    }
    if (!config->sct) return CBL_OK;
    CBL_TRY(cbl_tile_alloc(&error, &w->step_pool, small, count, err));
    CBL_TRY(cbl_resample_axes(job, &config->blur, &same, &narrowed, &error, err));
    negate(&error);
    CBL_TRY(cbl_sct_invert(&r->sct, job, w->x, &error, err));
    return cbl_resample_add(job, &r->sct.up, &error, w->fine, err);
}

static cbl_status enlarge_components(const cbl_upscale_context *ctx, cbl_pool *pool, const cbl_tile *x,
                                     cbl_window core, cbl_tile *fine, cbl_error *err)
{
    static cbl_status (*const steps[])(tile_work *, cbl_error *) = {predict, compare_with_guide, fit_slopes,
                                                                    inject};
    tile_work w = {.ctx = ctx, .x = x, .core = core, .fine = fine};
    cbl_status status =
        cbl_tile_alloc(fine, pool, cbl_window_enlarged(core, ctx->config->scale), x->bands, err);
    for (int i = 0; !status && i < CBL_COUNT(steps); i++) {
        status = steps[i](&w, err);
        cbl_pool_free(&w.step_pool);
    }
    cbl_pool_free(&w.pool);
    return status;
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
    .tile_bytes = tile_bytes,
    .close = release,
};
