#include "upscale/pipeline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/reserve.h"
#include "base/worker.h"
#include "upscale/gaps.h"

enum { BLOCK_ROWS = 4 };
enum { ESTIMATE_REACH = 2 }; /* an estimate is asked for only this near to data */

static cbl_status report(void *context, double fraction, cbl_error *err)
{
    const cbl_upscale_pipeline *p = context;
    return cbl_task_report(&p->task, p->done + 0.999 * fraction * p->tile_share, "", err);
}

static bool has_limits(const cbl_upscale_config *config)
{
    return config->limits && config->sct;
}

/* Writing is slower than interpolating, so one core is left to it. OpenMP's idle threads would otherwise spin
 * on that core. */
static cbl_job job_beside_writing(const cbl_upscale_pipeline *p)
{
    cbl_job job = *p->ctx.job;
    if (p->has_writer) job.threads = CBL_MAX(1, job.threads - 1);
    return job;
}

static cbl_status advance(void *context, int row, int rows, cbl_error *err)
{
    cbl_upscale_pipeline *p = context;
    if (p->config->method->enlarge) return CBL_OK;
    if (p->slide) CBL_TRY(p->slide(p->slide_context, row, rows, err));
    const cbl_job job = job_beside_writing(p);
    return cbl_interpolator_advance(&p->interpolator, &job, row, rows, err);
}

/* Fills a part of `z` with the result of the method and SCT. */
static cbl_status estimate(void *context, const cbl_job *job, cbl_tile *z, cbl_window part, cbl_error *err)
{
    const cbl_upscale_pipeline *p = context;
    const cbl_upscale_method *method = p->config->method;
    if (method->enlarge) {
        cbl_tile_copy_window(z, &p->enlarged, part);
        return CBL_OK;
    }
    CBL_TRY(cbl_interpolator_fill(&p->interpolator, job, z, part, err));
    if (p->to_bands) cbl_mix_bands_in(job, p->to_bands, &p->fine_components, z, z, part);
    if (method->copy_result) method->copy_result(&p->ctx, z, part);
    return CBL_OK;
}

static cbl_status estimate_block(void *context, const cbl_job *job, cbl_window block, cbl_error *err)
{
    cbl_upscale_pipeline *p = context;
    return estimate(p, job, p->out, cbl_window_enlarged(block, p->config->scale), err);
}

/* Fills `out` wherever it lies over data. */
static cbl_status fill(cbl_upscale_pipeline *p, cbl_window piece, cbl_tile *out, cbl_error *err)
{
    const cbl_job job = job_beside_writing(p);
    if (cbl_pipeline_is_direct(p)) return p->config->method->enlarge(&p->ctx, &p->x, out, err);
    if (p->limiter) return cbl_limiter_emit(p->limiter, &job, out, err);
    const size_t block = (size_t)p->config->scale * p->config->scale;
    cbl_block_work work = {.rows = BLOCK_ROWS,
                           .cols = cbl_block_cols(BLOCK_ROWS * block * out->bands),
                           .work = estimate_block,
                           .context = p};
    p->out = out;
    while (cbl_window_next(&work.window, piece, p->interpolator.strip_rows, piece.cols)) {
        CBL_TRY(advance(p, work.window.row, work.window.rows, err));
        CBL_TRY(cbl_footprint_visit(&p->ctx.footprint, &job, &work, err));
    }
    return CBL_OK;
}

cbl_status cbl_pipeline_emit(cbl_upscale_pipeline *p, cbl_tile *out, cbl_error *err)
{
    const cbl_job job = job_beside_writing(p);
    const int scale = p->config->scale;
    const cbl_window piece = cbl_window_reduced(out->window, scale);
    /* Restoring the units looks at every value. */
    if (p->prepared.units.gains) memset(out->values, 0, cbl_value_count(out) * sizeof(float));
    CBL_TRY(fill(p, piece, out, err));
    if (!cbl_units_restore(&p->prepared.units, out, job.threads))
        return cbl_fail(err, CBL_ERR_INPUT,
                        "the values of %s near row %d span more orders of magnitude than %s can take; if the "
                        "extreme ones mark missing data, give --nodata",
                        p->prepared.source->name, piece.row, p->config->method->name);
    cbl_defects_put_back(p->defects, scale, out);
    if (p->ring) cbl_restore_gaps(&p->x, &p->ctx.footprint, p->ring, scale, out, job.threads);
    return CBL_OK;
}

/* SCT reads the method's result beyond the pixels that it corrects. */
static cbl_status enlarge_and_correct(cbl_upscale_pipeline *p, cbl_window needed, cbl_error *err)
{
    const int scale = p->config->scale;
    cbl_tile *z = &p->enlarged;
    z->window = cbl_window_enlarged(cbl_window_grow(needed, p->ctx.sct.margin, p->x.window), scale);
    z->bands = p->x.bands;
    if (!(z->values = cbl_pool_reserve(&p->enlarged_pool, z->values, cbl_value_count(z) * sizeof(float))))
        return cbl_out_of_memory(err);
    CBL_TRY(p->config->method->enlarge(&p->ctx, &p->x, z, err));
    return cbl_sct_apply(&p->ctx.sct, p->ctx.job, &p->x, z, z, err);
}

/* Has the method enlarge the leading components. The whole cube is interpolated later, so their own
 * interpolation is subtracted here. */
static cbl_status enlarge_components(cbl_upscale_pipeline *p, cbl_window needed, cbl_window within,
                                     cbl_error *err)
{
    const cbl_upscale_context *ctx = &p->ctx;
    cbl_tile small;
    cbl_pool_free(&p->fine_pool);
    CBL_TRY(cbl_tile_alloc(&small, &p->fine_pool, within, ctx->enlarged_components, err));
    small.valid = p->components.valid;
    cbl_tile_copy_bands(&small, &p->components, within, small.bands);
    CBL_TRY(
        p->config->method->enlarge_components(ctx, &p->fine_pool, &small, needed, &p->fine_components, err));
    for (size_t i = 0; i < cbl_value_count(&small); i++) small.values[i] = -small.values[i];
    const cbl_filter bicubic = cbl_bicubic_enlarge(p->config->scale);
    return cbl_resample_add(ctx->job, &bicubic, &small, &p->fine_components, err);
}

cbl_status cbl_pipeline_run_method(cbl_upscale_pipeline *p, cbl_window window, cbl_window within,
                                   cbl_error *err)
{
    if (cbl_pipeline_is_direct(p)) return CBL_OK;
    const cbl_window needed = cbl_footprint_bounds(&p->ctx.footprint, window, ESTIMATE_REACH);
    if (needed.rows && p->config->method->enlarge) CBL_TRY(enlarge_and_correct(p, needed, err));
    if (needed.rows && p->to_bands) CBL_TRY(enlarge_components(p, needed, within, err));
    if (p->has_writer && job_beside_writing(p).threads == 1) cbl_stop_idle_threads();
    return CBL_OK;
}

cbl_window cbl_pipeline_reach(const cbl_upscale_pipeline *p, cbl_window core, cbl_window within)
{
    return cbl_window_grow(core, p->limiter ? CBL_LIMITS_REACH : 0, within);
}

cbl_status cbl_pipeline_start(cbl_upscale_pipeline *p, cbl_window core, cbl_window within, cbl_error *err)
{
    const cbl_window reached = cbl_pipeline_reach(p, core, within);
    if (p->limiter) CBL_TRY(cbl_limiter_start(p->limiter, &p->x, &p->ctx.footprint, reached, err));
    return p->config->method->enlarge
               ? CBL_OK
               : cbl_interpolator_start(&p->interpolator, p->ctx.job, reached, within, err);
}

static void explain_gaps(const cbl_upscale_pipeline *p, const char *name)
{
    const cbl_cube_statistics *statistics = &p->prepared.statistics;
    if (statistics->detail && !statistics->detail_pixels && statistics->deviation > 0)
        cbl_notice(p->ctx.job, "%s has no two pixels with data side by side, so it has no detail to sharpen",
                   name);
}

static cbl_status first_pass(cbl_upscale_pipeline *p, cbl_source *source, cbl_error *err)
{
    const cbl_upscale_config *config = p->config;
    cbl_upscale_context *ctx = &p->ctx;
    const double noise = config->sct ? config->sct->noise : NAN;
    const bool with_detail = source->info.bands <= CBL_MAX_COMPONENT_BANDS &&
                             (config->method->any_blur || config->guide || (config->sct && noise != 0));
    CBL_TRY(cbl_prepare_cube(&p->prepared, ctx->job, source, has_limits(config), with_detail, err));
    explain_gaps(p, source->name);
    ctx->statistics = p->prepared.statistics;
    if (config->sct) ctx->sct = cbl_sct_of(config->sct, &config->blur);
    return cbl_components_find(&ctx->components, &p->pool, ctx->job, &source->info, &ctx->statistics,
                               noise * p->prepared.units.gain, err);
}

/* The pipeline's SCT corrects the components that the method does not, as far as their noise allows. Where
 * the noise was not to be measured, it corrects the good bands in full. If it works on components,
 * `projected` becomes those. */
static cbl_status damp_sct(cbl_upscale_pipeline *p, cbl_components *projected, cbl_error *err)
{
    cbl_upscale_context *ctx = &p->ctx;
    const int taken = ctx->enlarged_components;
    if (ctx->components.count > taken) {
        if (p->config->method->enlarge)
            return cbl_sct_damp(&ctx->sct, &p->pool, ctx->job, &ctx->components, err);
        CBL_TRY(cbl_components_select(projected, &p->pool, &ctx->components, CBL_MAX(taken, 1), err));
        p->components.bands = projected->count;
        p->interpolator.measured = &p->components;
        return cbl_sct_damp_components(&ctx->sct, &p->pool, projected, taken, err);
    }
    const bool in_full = !ctx->statistics.detail || (taken == 0 && p->config->sct->noise == 0);
    bool *skipped = CBL_NEW(&p->pool, bool, ctx->info->bands);
    if (!skipped) return cbl_out_of_memory(err);
    for (int b = 0; b < ctx->info->bands; b++) skipped[b] = !in_full || cbl_band_is_bad(ctx->info, b);
    ctx->sct.skipped = skipped;
    return CBL_OK;
}

int cbl_pipeline_interpolation_margin(const cbl_upscale_pipeline *p)
{
    const cbl_filter bicubic = cbl_bicubic_enlarge(p->config->scale);
    return cbl_filter_margin(&bicubic) + p->ctx.sct.margin;
}

int cbl_pipeline_margin(const cbl_upscale_pipeline *p)
{
    const cbl_upscale_context *ctx = &p->ctx;
    return p->config->method->enlarge ? ctx->margin + ctx->sct.margin
                                      : CBL_MAX(ctx->margin, cbl_pipeline_interpolation_margin(p));
}

/* The method and the limits work on less than the whole margin. */
static cbl_tile_size size_with_reach(const cbl_upscale_pipeline *p, cbl_tile_size size)
{
    size.core = cbl_size_with_margin(size, p->limiter ? CBL_LIMITS_REACH : 0);
    return size;
}

double cbl_pipeline_method_bytes(const cbl_upscale_pipeline *p, cbl_tile_size size)
{
    const cbl_upscale_context *ctx = &p->ctx;
    const cbl_upscale_method *method = p->config->method;
    size = size_with_reach(p, size);
    const double block = p->config->scale * p->config->scale, input = (double)cbl_window_pixels(size.input),
                 corrected = cbl_pixels_with_margin(size, ctx->sct.margin + 1),
                 spectrum = (double)(ctx->info->bands * sizeof(float) + sizeof(bool)),
                 components = (double)(ctx->enlarged_components * sizeof(float) + sizeof(bool)),
                 lasting = (double)(ctx->column_bytes * size.input.cols + ctx->fixed_bytes + p->pool.bytes +
                                    p->prepared.pool.bytes);
    if (!ctx->enlarged_components)
        return lasting + (double)ctx->pixel_bytes * input +
               (method->enlarge && p->config->sct ? (block + 2) * spectrum * corrected : 0);
    return lasting + components * input +
           (method->tile_bytes ? method->tile_bytes(ctx, size)
                               : (double)ctx->pixel_bytes * corrected + 3 * components * input);
}

double cbl_pipeline_emit_bytes(const cbl_upscale_pipeline *p, cbl_tile_size size)
{
    return (p->limiter ? cbl_limiter_bytes(p->limiter, size) : 0) +
           (p->config->method->enlarge
                ? 0
                : cbl_interpolator_bytes(&p->interpolator, p->ctx.job, size_with_reach(p, size)));
}

cbl_status cbl_upscale_pipeline_open(cbl_upscale_pipeline **pipeline, const cbl_job *job,
                                     const cbl_upscale_config *config, cbl_source *source, cbl_error *err)
{
    const cbl_upscale_method *method = config->method;
    cbl_upscale_pipeline *p = *pipeline = calloc(1, sizeof *p);
    if (!p) return cbl_out_of_memory(err);
    p->config = config;
    cbl_upscale_context *ctx = &p->ctx;
    *ctx = (cbl_upscale_context){
        .job = job, .info = &source->info, .config = config, .report = report, .pipeline = p};
    if (method->open) CBL_TRY(method->open(ctx, err));
    ctx->statistics.has_missing = true; /* plain interpolation makes no pass, so it must expect gaps */
    if (config->sct || config->model || config->guide) CBL_TRY(first_pass(p, source, err));
    p->task = cbl_task_start(job, CBL_UPSCALE_TASK, 0);
    if (method->analyse) CBL_TRY(method->analyse(ctx, p->prepared.source, err));
    p->x.bands = source->info.bands;
    p->components.bands = ctx->enlarged_components;
    p->interpolator = (cbl_interpolator){.sct = config->sct ? &ctx->sct : NULL,
                                         .scale = config->scale,
                                         .strip_rows = CBL_INTERPOLATOR_ROWS,
                                         .x = &p->x,
                                         .measured = &p->x,
                                         .footprint = &ctx->footprint};
    cbl_components projected = ctx->components;
    if (config->sct) CBL_TRY(damp_sct(p, &projected, err));
    if (has_limits(config))
        CBL_TRY(cbl_limiter_new(&p->limiter,
                                &(cbl_limiter_setup){.info = &source->info,
                                                     .statistics = &ctx->statistics,
                                                     .noise = ctx->components.noise,
                                                     .ranges = p->prepared.ranges,
                                                     .blur = &ctx->sct.down,
                                                     .guide = config->guide,
                                                     .estimator = {advance, estimate, p},
                                                     .threads = job->threads},
                                err));

    if (p->components.bands)
        p->to_components = cbl_components_pack(&projected, &p->matrix_pool, p->components.bands, false);
    if (ctx->enlarged_components)
        p->to_bands = cbl_components_pack(&projected, &p->matrix_pool, ctx->enlarged_components, true);
    return p->matrix_pool.failed ? cbl_out_of_memory(err) : CBL_OK;
}

void cbl_upscale_pipeline_free(cbl_upscale_pipeline *pipeline)
{
    if (!pipeline) return;
    if (pipeline->config->method->close) pipeline->config->method->close(&pipeline->ctx);
    cbl_limiter_free(pipeline->limiter);
    cbl_prepared_cube_free(&pipeline->prepared);
    cbl_defects_free(&pipeline->tiles.defects);
    cbl_pool_free(&pipeline->tiles.pool);
    cbl_pool_free(&pipeline->tiles.ring_pool);
    cbl_pool_free(&pipeline->interpolator.pool);
    cbl_pool_free(&pipeline->fine_pool);
    cbl_pool_free(&pipeline->enlarged_pool);
    cbl_pool_free(&pipeline->matrix_pool);
    cbl_pool_free(&pipeline->pool);
    free(pipeline);
}
