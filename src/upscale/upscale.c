/* Takes the pipeline's steps tile by tile. */
#include "upscale/upscale.h"

#include "base/numbers.h"
#include "base/reserve.h"
#include "upscale/gaps.h"
#include "upscale/pipeline.h"

static cbl_status fill_gaps(cbl_upscale_pipeline *p, cbl_tile *in, cbl_error *err)
{
    cbl_upscale_context *ctx = &p->ctx;
    cbl_upscale_tiles *t = &p->tiles;
    if (!(t->ring = cbl_pool_reserve(&t->ring_pool, t->ring, cbl_value_count(in))))
        return cbl_out_of_memory(err);
    CBL_TRY(cbl_footprint_find(&ctx->footprint, &t->pool, in, ctx->job->threads, err));
    const bool has_gaps =
        cbl_fill_gaps_of(in, &ctx->footprint, t->ring, t->rings, ctx->statistics.mean, ctx->job->threads);
    p->ring = has_gaps ? t->ring : NULL;
    return CBL_OK;
}

static cbl_status prepare_tile(cbl_upscale_pipeline *p, cbl_tile *in, cbl_error *err)
{
    const cbl_job *job = p->ctx.job;
    cbl_upscale_tiles *t = &p->tiles;
    cbl_pool_free(&t->pool);
    if (t->seeks_defects)
        CBL_TRY(cbl_defects_take_out(&t->defects, p->prepared.defect_model, job, in, err));
    else
        cbl_defects_replace(p->defects, in);
    cbl_units_convert(&p->prepared.units, in);
    if (t->rings) CBL_TRY(fill_gaps(p, in, err));
    p->x = *in;
    if (!p->to_components) return CBL_OK;
    CBL_TRY(cbl_tile_alloc(&p->components, &t->pool, in->window, p->components.bands, err));
    p->components.valid = in->valid;
    cbl_mix_bands(job, p->to_components, in, NULL, &p->components);
    return CBL_OK;
}

static cbl_status upscale_tile(void *context, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *err)
{
    cbl_upscale_pipeline *p = context;
    p->done += p->tile_share;
    p->tile_share =
        (double)cbl_window_pixels(core) / (double)cbl_window_pixels(cbl_whole_window(p->ctx.info));
    CBL_TRY(prepare_tile(p, in, err));
    CBL_TRY(cbl_pipeline_start(p, core, in->window, err));
    CBL_TRY(cbl_pipeline_run_method(p, cbl_pipeline_reach(p, core, in->window), in->window, err));
    return out ? cbl_pipeline_emit(p, out, err) : CBL_OK;
}

static cbl_status emit(void *pipeline, cbl_tile *in, cbl_window piece, cbl_tile *out, cbl_error *err)
{
    (void)in, (void)piece;
    return cbl_pipeline_emit(pipeline, out, err);
}

static double inner_bytes(const void *pipeline, cbl_tile_size size)
{
    return cbl_pipeline_method_bytes(pipeline, size) + cbl_pipeline_emit_bytes(pipeline, size);
}

cbl_tiling cbl_upscale_pipeline_tiling(cbl_upscale_pipeline *p, const cbl_cube_info *growing)
{
    const cbl_upscale_config *config = p->config;
    cbl_upscale_context *ctx = &p->ctx;
    cbl_upscale_tiles *t = &p->tiles;
    const cbl_cube_statistics *statistics = &ctx->statistics;
    const int bands = ctx->info->bands, margin = cbl_pipeline_margin(p);
    if (growing) ctx->info = growing;
    p->has_writer = !growing && !config->guide;
    t->rings = statistics->has_missing || growing ? CBL_MIN(margin, CBL_GAP_RINGS) : 0;
    t->seeks_defects =
        p->prepared.defect_model && (growing || (statistics->has_defects && !statistics->defects.count));
    p->defects = t->seeks_defects ? &t->defects : &statistics->defects;
    cbl_tiling tiling = {.task = CBL_UPSCALE_TASK,
                         .margin = margin + t->rings,
                         .up = config->scale,
                         .out_bands = bands,
                         .pixel_bytes =
                             (t->rings ? bands + 1 : 0) + p->components.bands * sizeof(float) + sizeof(bool),
                         .column_bytes = t->seeks_defects ? cbl_defects_column_bytes(ctx->job, bands) : 0,
                         .inner_bytes = inner_bytes,
                         .process = upscale_tile,
                         .emit = cbl_pipeline_is_direct(p) ? NULL : emit,
                         .context = p};
    /* The limits need a margin of their own only for an exact result. In a stream it would add to the delay,
     * so they share the method's, whose far part hardly matters. */
    if (!growing)
        tiling.margin += (p->limiter ? CBL_LIMITS_REACH : 0) + (t->seeks_defects ? CBL_DEFECT_MARGIN : 0);
    return tiling;
}

/* A cube that was too large to look through when it was opened may turn out to be empty in the first pass. */
static cbl_status require_data(const cbl_upscale_pipeline *p, const char *name, cbl_error *err)
{
    const double *counts = p->ctx.statistics.count;
    for (int b = 0; b < p->ctx.info->bands; b++)
        if (!counts || counts[b] > 0) return CBL_OK;
    return cbl_fail(err, CBL_ERR_INPUT,
                    "%s has no valid pixel; check that it is the right file, and --nodata", name);
}

cbl_status cbl_upscale_cube(const cbl_job *job, const cbl_upscale_config *config, cbl_source *source,
                            cbl_sink *sink, double *noise, cbl_error *err)
{
    cbl_upscale_pipeline *p;
    cbl_status status = cbl_upscale_pipeline_open(&p, job, config, source, err);
    if (!status) status = require_data(p, source->name, err);
    if (!status) {
        cbl_tiling tiling = cbl_upscale_pipeline_tiling(p, NULL);
        tiling.is_last_reader = true;
        /* The method reads the guide, which may share a file or a library with the cube, so no other thread
         * may. */
        cbl_job reading = *job;
        if (config->guide) reading.threads = 1;
        status = cbl_run_tiles(&reading, source, sink, &tiling, err);
        *noise = p->ctx.components.noise ? p->ctx.components.noise / p->prepared.units.gain : 0;
    }
    cbl_upscale_pipeline_free(p);
    return status;
}
