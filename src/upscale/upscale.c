#include "upscale/upscale.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "upscale/gaps.h"

static const char task_name[] = "upscaling";

struct cbl_upscale_pipeline {
    const cbl_upscale_config *config;
    cbl_upscale_context ctx;
    cbl_tile presharpened;
    /* For `enlarge_components`: the packed matrices between bands and components, and the tile's result. */
    const float *to_components, *to_bands;
    cbl_tile fine_components;
    int rings;     /* of pixels, by which gaps are filled; 0 where there can be none */
    bool has_gaps; /* in this tile */
    cbl_task task;
    double done, tile_share; /* of the whole cube */
    cbl_pool pool, matrix_pool, tile_pool;
    /* These grow to the largest tile, as fresh memory is slow to touch. */
    cbl_pool ring_pool, estimate_pool;
    uint8_t *ring;
    float *estimate;
};

static void *reserve(cbl_pool *pool, void *memory, size_t bytes)
{
    if (pool->bytes >= bytes) return memory;
    cbl_pool_free(pool);
    return cbl_pool_alloc(pool, bytes, 1);
}

static cbl_status report(void *context, double fraction, cbl_error *err)
{
    const cbl_upscale_pipeline *p = context;
    return cbl_task_report(&p->task, p->done + 0.999 * fraction * p->tile_share, "", err);
}

/* SCT reads the method's result beyond the core, so that goes to a larger tile first. */
static cbl_status enlarge_and_correct(cbl_upscale_pipeline *p, const cbl_tile *in, cbl_window core,
                                      cbl_tile *out, cbl_error *err)
{
    int scale = p->config->scale;
    cbl_window small = cbl_window_grow(core, p->ctx.sct.margin, in->window);
    cbl_tile z = *out;
    z.window = cbl_window_enlarged(small, scale);
    if (cbl_window_pixels(small) > cbl_window_pixels(core)) {
        size_t bytes = cbl_window_pixels(z.window) * z.bands * sizeof(float);
        if (!(z.values = p->estimate = reserve(&p->estimate_pool, p->estimate, bytes)))
            return cbl_out_of_memory(err);
    }
    CBL_TRY(p->config->method->enlarge(&p->ctx, in, &z, err));
    cbl_window to = out->window;
    if (z.values != out->values) {
        for (int row = to.row; row < to.row + to.rows; row++)
            memcpy(cbl_tile_pixel(out, row, to.col), cbl_tile_pixel(&z, row, to.col),
                   (size_t)to.cols * z.bands * sizeof(float));
    }
    return cbl_sct_apply(&p->ctx.sct, p->ctx.job, in, &z, out, err);
}

static cbl_status interpolate(const cbl_upscale_pipeline *p, const cbl_tile *in, cbl_tile *out,
                              cbl_error *err)
{
    const cbl_upscale_config *config = p->config;
    /* Writing is slower than interpolating, so one core is left to it. OpenMP's idle threads would otherwise
     * spin on that core. */
    cbl_job job = *p->ctx.job;
    if (!config->guide) job.threads = CBL_MAX(1, job.threads - 1);

    cbl_filter bicubic = cbl_bicubic_enlarge(config->scale);
    CBL_TRY(config->sct ? cbl_sct_interpolate(&p->ctx.sct, &job, in, &p->presharpened, out, err)
                        : cbl_resample(&job, &bicubic, in, out, err));
    if (p->to_bands) cbl_mix_bands(&job, p->to_bands, &p->fine_components, out, out);
    if (config->method->copy_result) config->method->copy_result(&p->ctx, out);
    return CBL_OK;
}

static cbl_status enlarge_piece(void *context, cbl_tile *in, cbl_window piece, cbl_tile *out, cbl_error *err)
{
    cbl_upscale_pipeline *p = context;
    const cbl_upscale_config *config = p->config;
    if (!config->method->enlarge)
        CBL_TRY(interpolate(p, in, out, err));
    else
        CBL_TRY(config->sct ? enlarge_and_correct(p, in, piece, out, err)
                            : config->method->enlarge(&p->ctx, in, out, err));
    if (p->has_gaps) cbl_restore_gaps(in, p->ring, config->scale, out, p->ctx.job->threads);
    return CBL_OK;
}

/* Has the method enlarge the leading components of `in`, and subtracts them from `in`. */
static cbl_status take_out_components(cbl_upscale_pipeline *p, cbl_tile *in, cbl_window core, cbl_error *err)
{
    const cbl_upscale_context *ctx = &p->ctx;
    cbl_tile small;
    CBL_TRY(cbl_tile_alloc(&small, &p->tile_pool, in->window, ctx->enlarged_components, err));
    small.valid = in->valid;
    cbl_mix_bands(ctx->job, p->to_components, in, NULL, &small);
    CBL_TRY(
        p->config->method->enlarge_components(ctx, &p->tile_pool, &small, core, &p->fine_components, err));
    for (size_t i = 0; i < cbl_window_pixels(small.window) * small.bands; i++)
        small.values[i] = -small.values[i];
    cbl_mix_bands(ctx->job, p->to_bands, &small, in, in);
    return CBL_OK;
}

static cbl_status upscale_tile(void *context, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *err)
{
    cbl_upscale_pipeline *p = context;
    const cbl_upscale_config *config = p->config;
    cbl_upscale_context *ctx = &p->ctx;
    p->done += p->tile_share;
    p->tile_share = (double)cbl_window_pixels(core) / (double)cbl_window_pixels(cbl_whole_window(ctx->info));
    if (p->rings && !(p->ring = reserve(&p->ring_pool, p->ring, cbl_window_pixels(in->window) * in->bands)))
        return cbl_out_of_memory(err);
    p->has_gaps = p->rings && cbl_fill_gaps(in, p->ring, p->rings, ctx->statistics.mean, ctx->job->threads);
    if (out) return enlarge_piece(p, in, core, out, err);
    /* The tile is only prepared here. The scheduler then calls enlarge_piece for each strip of it. */
    cbl_pool_free(&p->tile_pool);
    if (p->to_components) CBL_TRY(take_out_components(p, in, core, err));
    return config->sct
               ? cbl_sct_presharpen(&p->presharpened, &p->tile_pool, &ctx->sct, ctx->job, in, core, err)
               : CBL_OK;
}

static cbl_status first_pass(cbl_upscale_pipeline *p, const cbl_job *job, cbl_source *source, cbl_error *err)
{
    const cbl_upscale_config *config = p->config;
    cbl_upscale_context *ctx = &p->ctx;
    ctx->statistics.has_missing = true; /* plain interpolation makes no pass, so it must expect gaps */
    if (!config->sct && !config->model && !config->guide) return CBL_OK;
    double noise = config->sct ? config->sct->noise : NAN;
    bool with_detail = source->info.bands <= CBL_MAX_COMPONENT_BANDS &&
                       (config->method->any_blur || config->guide || (config->sct && noise != 0));
    CBL_TRY(cbl_measure_cube(&ctx->statistics, &p->pool, job, source, with_detail, err));
    CBL_TRY(
        cbl_components_find(&ctx->components, &p->pool, job, &source->info, &ctx->statistics, noise, err));
    if (!config->sct) return CBL_OK;
    ctx->sct = cbl_sct_of(config->sct, &config->blur);
    return cbl_sct_damp(&ctx->sct, &p->pool, job, &ctx->components, err);
}

cbl_tiling cbl_upscale_pipeline_tiling(cbl_upscale_pipeline *pipeline, bool more_to_come)
{
    const cbl_upscale_config *config = pipeline->config;
    const cbl_upscale_context *ctx = &pipeline->ctx;
    cbl_filter bicubic = cbl_bicubic_enlarge(config->scale);
    bool enlarges_all = config->method->enlarge;
    int bands = ctx->info->bands;
    int margin = enlarges_all ? ctx->margin + ctx->sct.margin
                              : CBL_MAX(ctx->margin, cbl_filter_margin(&bicubic) + ctx->sct.margin);
    pipeline->rings = ctx->statistics.has_missing || more_to_come ? CBL_MIN(margin, CBL_GAP_RINGS) : 0;
    size_t sct_bytes =
        config->sct ? (enlarges_all * (size_t)config->scale * config->scale + 2) * bands * sizeof(float) : 0;
    return (cbl_tiling){.task = task_name,
                        .margin = margin + pipeline->rings,
                        .up = config->scale,
                        .out_bands = bands,
                        .pixel_bytes = ctx->pixel_bytes + sct_bytes + (pipeline->rings ? bands : 0),
                        .column_bytes = ctx->column_bytes,
                        .fixed_bytes = ctx->fixed_bytes + pipeline->pool.bytes,
                        .process = upscale_tile,
                        .emit = enlarges_all ? NULL : enlarge_piece,
                        .context = pipeline};
}

cbl_status cbl_upscale_pipeline_open(cbl_upscale_pipeline **pipeline, const cbl_job *job,
                                     const cbl_upscale_config *config, cbl_source *source, cbl_error *err)
{
    const cbl_upscale_method *method = config->method;
    cbl_upscale_pipeline *p = *pipeline = calloc(1, sizeof *p);
    if (!p) return cbl_out_of_memory(err);
    p->config = config;
    p->ctx = (cbl_upscale_context){
        .job = job, .info = &source->info, .config = config, .report = report, .pipeline = p};
    if (method->open) CBL_TRY(method->open(&p->ctx, err));
    CBL_TRY(first_pass(p, job, source, err));
    p->task = cbl_task_start(job, task_name, 0);
    if (method->analyse) CBL_TRY(method->analyse(&p->ctx, source, err));

    const int count = p->ctx.enlarged_components;
    if (count == 0) return CBL_OK;
    p->to_components = cbl_components_pack(&p->ctx.components, &p->matrix_pool, count, false);
    p->to_bands = cbl_components_pack(&p->ctx.components, &p->matrix_pool, count, true);
    return p->matrix_pool.failed ? cbl_out_of_memory(err) : CBL_OK;
}

bool cbl_upscale_pipeline_is_blank(const cbl_upscale_pipeline *pipeline)
{
    return pipeline->config->model && pipeline->ctx.statistics.deviation == 0;
}

void cbl_upscale_pipeline_free(cbl_upscale_pipeline *pipeline)
{
    if (!pipeline) return;
    if (pipeline->config->method->close) pipeline->config->method->close(&pipeline->ctx);
    cbl_pool_free(&pipeline->tile_pool);
    cbl_pool_free(&pipeline->ring_pool);
    cbl_pool_free(&pipeline->estimate_pool);
    cbl_pool_free(&pipeline->matrix_pool);
    cbl_pool_free(&pipeline->pool);
    free(pipeline);
}

cbl_status cbl_upscale_cube(const cbl_job *job, const cbl_upscale_config *config, cbl_source *source,
                            cbl_sink *sink, double *noise, cbl_error *err)
{
    cbl_upscale_pipeline *p;
    cbl_status status = cbl_upscale_pipeline_open(&p, job, config, source, err);
    if (!status) {
        const cbl_tiling tiling = cbl_upscale_pipeline_tiling(p, false);
        /* The method reads the guide, which may share a file or a library with the cube, so no other thread
         * may. */
        cbl_job reading = *job;
        if (config->guide) reading.threads = 1;
        status = cbl_run_tiles(&reading, source, sink, &tiling, err);
        *noise = p->ctx.components.noise;
    }
    cbl_upscale_pipeline_free(p);
    return status;
}
