#include "upscale/upscale.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "upscale/gaps.h"

enum { GAP_RINGS = 6 }; /* beyond this, what fills a gap hardly reaches the values beside it */
static const char task_name[] = "upscaling";

typedef struct cbl_upscaler {
    const cbl_upscaling *upscaling;
    cbl_enlarger enlarger;
    cbl_tile presharpened;
    /* For `enlarge_components`: the packed matrices between bands and components, and the tile's result. */
    const float *to_components, *to_bands;
    cbl_tile fine_components;
    int rings;
    bool has_gaps; /* in this tile */
    cbl_task task;
    double done, tile_share; /* of the whole cube */
    cbl_pool pool, matrix_pool, tile_pool;
    /* These grow to the largest tile, as fresh memory is slow to touch. */
    cbl_pool ring_pool, estimate_pool;
    uint8_t *ring;
    float *estimate;
} pipeline;

static void *at_least(cbl_pool *pool, void *memory, size_t bytes)
{
    if (pool->bytes >= bytes) return memory;
    cbl_pool_free(pool);
    return cbl_pool_alloc(pool, bytes, 1);
}

static cbl_status report(void *context, double fraction, cbl_error *err)
{
    const pipeline *p = context;
    return cbl_task_report(&p->task, p->done + 0.999 * fraction * p->tile_share, "", err);
}

/* SCT reads the method's result beyond the core, so that goes to a larger tile first. */
static cbl_status enlarge_and_correct(pipeline *p, const cbl_tile *in, cbl_window core, cbl_tile *out,
                                      cbl_error *err)
{
    int scale = p->upscaling->scale;
    cbl_window small = cbl_window_grow(core, p->enlarger.sct.margin, in->window);
    cbl_tile z = *out;
    z.window = cbl_window_enlarged(small, scale);
    if (cbl_window_pixels(small) > cbl_window_pixels(core)) {
        size_t bytes = cbl_window_pixels(z.window) * z.bands * sizeof(float);
        if (!(z.values = p->estimate = at_least(&p->estimate_pool, p->estimate, bytes)))
            return cbl_out_of_memory(err);
    }
    CBL_TRY(p->upscaling->method->enlarge(&p->enlarger, in, &z, err));
    cbl_window to = out->window;
    for (int row = to.row; z.values != out->values && row < to.row + to.rows; row++)
        memcpy(cbl_tile_pixel(out, row, to.col), cbl_tile_pixel(&z, row, to.col),
               (size_t)to.cols * z.bands * sizeof(float));
    return cbl_sct_apply(&p->enlarger.sct, p->enlarger.job, in, &z, out, err);
}

static cbl_status interpolate(const pipeline *p, const cbl_tile *in, cbl_tile *out, cbl_error *err)
{
    const cbl_upscaling *u = p->upscaling;
    /* Writing is slower than this, so it gets a core to itself: OpenMP's idle threads would spin on that. */
    cbl_job job = *p->enlarger.job;
    if (!u->guide) job.threads = CBL_MAX(1, job.threads - 1);

    cbl_filter bicubic = cbl_bicubic_enlarge(u->scale);
    CBL_TRY(u->sct ? cbl_sct_interpolate(&p->enlarger.sct, &job, in, &p->presharpened, out, err)
                   : cbl_resample(&job, &bicubic, in, out, err));
    if (p->to_bands) cbl_mix_bands(&job, p->to_bands, &p->fine_components, out, out);
    if (u->method->copy_result) u->method->copy_result(&p->enlarger, out);
    return CBL_OK;
}

static cbl_status enlarge_piece(void *context, cbl_tile *in, cbl_window piece, cbl_tile *out, cbl_error *err)
{
    pipeline *p = context;
    const cbl_upscaling *u = p->upscaling;
    if (!u->method->enlarge)
        CBL_TRY(interpolate(p, in, out, err));
    else
        CBL_TRY(u->sct ? enlarge_and_correct(p, in, piece, out, err)
                       : u->method->enlarge(&p->enlarger, in, out, err));
    if (p->has_gaps) cbl_restore_gaps(in, p->ring, u->scale, out, p->enlarger.job->threads);
    return CBL_OK;
}

/* Has the method enlarge the leading components of `in`, and subtracts them from `in`. */
static cbl_status take_out_components(pipeline *p, cbl_tile *in, cbl_window core, cbl_error *err)
{
    const cbl_enlarger *e = &p->enlarger;
    cbl_tile small;
    CBL_TRY(cbl_tile_alloc(&small, &p->tile_pool, in->window, e->enlarged_components, err));
    small.valid = in->valid;
    cbl_mix_bands(e->job, p->to_components, in, NULL, &small);
    CBL_TRY(
        p->upscaling->method->enlarge_components(e, &p->tile_pool, &small, core, &p->fine_components, err));
    for (size_t i = 0; i < cbl_window_pixels(small.window) * small.bands; i++)
        small.values[i] = -small.values[i];
    cbl_mix_bands(e->job, p->to_bands, &small, in, in);
    return CBL_OK;
}

static cbl_status upscale_tile(void *context, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *err)
{
    pipeline *p = context;
    const cbl_upscaling *u = p->upscaling;
    cbl_enlarger *e = &p->enlarger;
    p->done += p->tile_share;
    p->tile_share = (double)cbl_window_pixels(core) / (double)cbl_window_pixels(cbl_whole_window(e->info));
    if (p->rings && !(p->ring = at_least(&p->ring_pool, p->ring, cbl_window_pixels(in->window) * in->bands)))
        return cbl_out_of_memory(err);
    p->has_gaps = p->rings && cbl_fill_gaps(in, p->ring, p->rings, e->statistics.mean, e->job->threads);
    if (out) return enlarge_piece(p, in, core, out, err);
    cbl_pool_free(&p->tile_pool);
    if (p->to_components) CBL_TRY(take_out_components(p, in, core, err));
    return u->sct ? cbl_sct_presharpen(&p->presharpened, &p->tile_pool, &e->sct, e->job, in, core, err)
                  : CBL_OK;
}

static cbl_status first_pass(pipeline *p, const cbl_job *job, cbl_source *source, cbl_error *err)
{
    const cbl_upscaling *u = p->upscaling;
    cbl_enlarger *e = &p->enlarger;
    e->statistics.has_missing = true; /* for all that plain interpolation, which needs no pass, can tell */
    if (!u->sct && !u->model && !u->guide) return CBL_OK;
    double noise = u->sct ? u->sct->noise : NAN;
    bool with_detail = source->info.bands <= CBL_MAX_COMPONENT_BANDS &&
                       (u->method->any_blur || u->guide || (u->sct && noise != 0));
    CBL_TRY(cbl_measure_cube(&e->statistics, &p->pool, job, source, with_detail, err));
    CBL_TRY(cbl_components_find(&e->components, &p->pool, job, &source->info, &e->statistics, noise, err));
    if (!u->sct) return CBL_OK;
    e->sct = cbl_sct_of(u->sct, &u->blur);
    return cbl_sct_damp(&e->sct, &p->pool, job, &e->components, err);
}

cbl_tiling cbl_upscaler_tiling(cbl_upscaler *upscaler, bool more_to_come)
{
    const cbl_upscaling *u = upscaler->upscaling;
    const cbl_enlarger *enlarger = &upscaler->enlarger;
    cbl_filter bicubic = cbl_bicubic_enlarge(u->scale);
    bool whole = u->method->enlarge;
    int bands = enlarger->info->bands;
    int margin = whole ? enlarger->margin + enlarger->sct.margin
                       : CBL_MAX(enlarger->margin, cbl_filter_margin(&bicubic) + enlarger->sct.margin);
    upscaler->rings = enlarger->statistics.has_missing || more_to_come ? CBL_MIN(margin, GAP_RINGS) : 0;
    size_t sct_bytes = u->sct ? (whole * (size_t)u->scale * u->scale + 2) * bands * sizeof(float) : 0;
    return (cbl_tiling){.task = task_name,
                        .margin = margin + upscaler->rings,
                        .up = u->scale,
                        .out_bands = bands,
                        .pixel_bytes = enlarger->pixel_bytes + sct_bytes + (upscaler->rings ? bands : 0),
                        .column_bytes = enlarger->column_bytes,
                        .fixed_bytes = enlarger->fixed_bytes + upscaler->pool.bytes,
                        .process = upscale_tile,
                        .emit = whole ? NULL : enlarge_piece,
                        .context = upscaler};
}

cbl_status cbl_upscaler_open(cbl_upscaler **upscaler, const cbl_job *job, const cbl_upscaling *upscaling,
                             cbl_source *source, cbl_error *err)
{
    const cbl_upscale_method *method = upscaling->method;
    pipeline *p = *upscaler = calloc(1, sizeof *p);
    if (!p) return cbl_out_of_memory(err);
    p->upscaling = upscaling;
    p->enlarger = (cbl_enlarger){job, &source->info, upscaling, .report = report, .pipeline = p};
    if (method->open) CBL_TRY(method->open(&p->enlarger, err));
    CBL_TRY(first_pass(p, job, source, err));
    p->task = cbl_task_start(job, task_name, 0);
    if (method->analyse) CBL_TRY(method->analyse(&p->enlarger, source, err));

    const int count = p->enlarger.enlarged_components;
    if (count == 0) return CBL_OK;
    p->to_components = cbl_components_pack(&p->enlarger.components, &p->matrix_pool, count, false);
    p->to_bands = cbl_components_pack(&p->enlarger.components, &p->matrix_pool, count, true);
    return p->matrix_pool.failed ? cbl_out_of_memory(err) : CBL_OK;
}

bool cbl_upscaler_saw_nothing(const cbl_upscaler *upscaler)
{
    return upscaler->upscaling->model && upscaler->enlarger.statistics.deviation == 0;
}

void cbl_upscaler_free(cbl_upscaler *upscaler)
{
    if (!upscaler) return;
    if (upscaler->upscaling->method->close) upscaler->upscaling->method->close(&upscaler->enlarger);
    cbl_pool_free(&upscaler->tile_pool);
    cbl_pool_free(&upscaler->ring_pool);
    cbl_pool_free(&upscaler->estimate_pool);
    cbl_pool_free(&upscaler->matrix_pool);
    cbl_pool_free(&upscaler->pool);
    free(upscaler);
}

cbl_status cbl_upscale_cube(const cbl_job *job, const cbl_upscaling *upscaling, cbl_source *source,
                            cbl_sink *sink, double *noise, cbl_error *err)
{
    pipeline *p;
    cbl_status status = cbl_upscaler_open(&p, job, upscaling, source, err);
    if (!status) {
        const cbl_tiling tiling = cbl_upscaler_tiling(p, false);
        /* The method reads the guide, which may share a file or a library with the cube, so no other thread
         * may. */
        cbl_job reading = *job;
        if (upscaling->guide) reading.threads = 1;
        status = cbl_run_tiles(&reading, source, sink, &tiling, err);
        *noise = p->enlarger.components.noise;
    }
    cbl_upscaler_free(p);
    return status;
}
