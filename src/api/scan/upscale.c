/* The command `scan upscale`: upscales the lines of a line-scan camera as they arrive. */
#include "upscale/upscale.h"
#include "api/scan/scan.h"
#include "api/upscale_choice.h"
#include "base/numbers.h"
#include "model/reordering.h"

/* The method's margin is known only after the first lines. The default delay is well above the usual margins,
 * so that most of it is left for a strip. */
enum { DEFAULT_DELAY = 96, MAX_STRIP_ROWS = 128, MAX_TILE_COLS = 512 };

typedef struct {
    cbl_scan scan;
    cbl_upscale_choice choice;
    cbl_reordering reordering;
    cbl_upscale_pipeline *pipeline;
} state;

static cbl_status match_bands(cbl_reordering *reordering, const cbl_upscale_config *config,
                              cbl_source **source, cbl_sink **sink, cbl_error *err)
{
    return config->model && !config->method->any_bands
               ? cbl_reorder_bands(reordering, config->model, source, sink, err)
               : CBL_OK;
}

static cbl_status prepare(cbl_scan *scan, cbl_source *blank, cbl_error *err)
{
    cbl_upscale_choice *choice = &((state *)scan)->choice;
    CBL_TRY(cbl_choose_upscale_method(&scan->job, choice, err));
    CBL_TRY(cbl_apply_upscale_settings(&scan->job, choice, err));
    CBL_TRY(cbl_choose_blur(&scan->job, choice, NULL, err));
    const int delay = scan->delay < 0 ? DEFAULT_DELAY : scan->delay;
    scan->layout = (cbl_scan_layout){.delay = delay, .rows = choice->scale, .bands = blank->info.bands};
    cbl_reordering trial = {0};
    const cbl_status status = match_bands(&trial, &choice->config, &blank, &(cbl_sink *){&scan->queue}, err);
    cbl_reordering_free(&trial);
    return status ? status : cbl_ring_alloc(&scan->ring, 2 * delay + 1, &scan->job, &scan->pool, err);
}

static cbl_status start(cbl_scan *scan, cbl_error *err)
{
    state *s = (state *)scan;
    cbl_strips *strips = &scan->strips;
    strips->source = scan->lines;
    CBL_TRY(match_bands(&s->reordering, &s->choice.config, &strips->source, &strips->sink, err));
    CBL_TRY(cbl_estimate_unstated_blur(&scan->job, &s->choice, strips->source, err));
    CBL_TRY(cbl_upscale_pipeline_open(&s->pipeline, &scan->job, &s->choice.config, strips->source, err));
    if (cbl_upscale_pipeline_is_blank(s->pipeline) && !scan->has_ended)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "the first %d lines are blank, and %s learns the scene from them; start the stream "
                        "on the scene, or raise --delay",
                        scan->layout.delay + 1, s->choice.config.method->name);
    strips->tiling = cbl_upscale_pipeline_tiling(s->pipeline, true);
    strips->rows = MAX_STRIP_ROWS;
    strips->cols = MAX_TILE_COLS;
    /* The ring buffer has not wrapped around yet, so it can shrink. The memory beyond stays untouched. */
    scan->ring.capacity = CBL_MIN(scan->ring.capacity, scan->layout.delay + 1 + strips->tiling.margin);
    return CBL_OK;
}

static void release(void *data)
{
    state *s = data;
    cbl_upscale_pipeline_free(s->pipeline);
    cbl_reordering_free(&s->reordering);
    cbl_model_free(s->choice.model);
}

const cbl_operation cbl_operation_scan_upscale = {
    .groups = {{cbl_upscale_choice_table, offsetof(state, choice)}, CBL_SCAN_OPTION_GROUPS},
    .state_size = sizeof(state),
    .release = release,
};

cbl_status cbl_scan_upscale(cbl_scan **scan, const cbl_options *options, cbl_error *err)
{
    static const cbl_scan_kind kind = {
        .operation = &cbl_operation_scan_upscale, .prepare = prepare, .start = start};
    return cbl_scan_open(scan, &kind, options, err);
}
