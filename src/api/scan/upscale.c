#include "upscale/upscale.h"
#include "api/scan/scan.h"
#include "api/upscale_choice.h"
#include "base/numbers.h"
#include "model/reordering.h"

/* The margin is known only after the first lines. This delay leaves most of them for a strip. */
enum { USUAL_DELAY = 96, TALLEST_STRIP = 128, WIDEST_TILE = 512 };

typedef struct {
    cbl_scan scan;
    cbl_upscale_choice how;
    cbl_reordering reordering;
    cbl_upscaler *upscaler;
} state;

static cbl_status match_bands(cbl_reordering *reordering, const cbl_upscaling *u, cbl_source **source,
                              cbl_sink **sink, cbl_error *err)
{
    return u->model && !u->method->any_bands ? cbl_reorder_bands(reordering, u->model, source, sink, err)
                                             : CBL_OK;
}

static cbl_status prepare(cbl_scan *scan, cbl_source *blank, cbl_error *err)
{
    cbl_upscale_choice *how = &((state *)scan)->how;
    CBL_TRY(cbl_choose_upscaler(&scan->job, how, err));
    CBL_TRY(cbl_apply_upscale_settings(&scan->job, how, err));
    CBL_TRY(cbl_choose_blur(&scan->job, how, NULL, err));
    const int delay = scan->delay < 0 ? USUAL_DELAY : scan->delay;
    scan->layout = (cbl_scan_layout){.delay = delay, .rows = how->scale, .bands = blank->info.bands};
    cbl_reordering trial = {0};
    const cbl_status status = match_bands(&trial, &how->upscaling, &blank, &(cbl_sink *){&scan->queue}, err);
    cbl_reordering_free(&trial);
    return status ? status : cbl_ring_alloc(&scan->ring, 2 * delay + 1, &scan->job, &scan->pool, err);
}

static cbl_status start(cbl_scan *scan, cbl_error *err)
{
    state *s = (state *)scan;
    cbl_strips *strips = &scan->strips;
    strips->source = scan->lines;
    CBL_TRY(match_bands(&s->reordering, &s->how.upscaling, &strips->source, &strips->sink, err));
    CBL_TRY(cbl_upscaler_open(&s->upscaler, &scan->job, &s->how.upscaling, strips->source, err));
    if (cbl_upscaler_saw_nothing(s->upscaler) && !scan->has_ended)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "the first %d lines are blank, and %s learns the scene from them; start the stream "
                        "on the scene, or raise --delay",
                        scan->layout.delay + 1, s->how.upscaling.method->name);
    strips->tiling = cbl_upscaler_tiling(s->upscaler, true);
    strips->rows = TALLEST_STRIP;
    strips->cols = WIDEST_TILE;
    /* The ring has not yet come round, so the rest of it stays untouched. */
    scan->ring.capacity = CBL_MIN(scan->ring.capacity, scan->layout.delay + 1 + strips->tiling.margin);
    return CBL_OK;
}

static void release(void *data)
{
    state *s = data;
    cbl_upscaler_free(s->upscaler);
    cbl_reordering_free(&s->reordering);
    cbl_model_free(s->how.model);
}

const cbl_operation cbl_operation_scan_upscale = {
    .groups = {{cbl_upscale_choice_table, offsetof(state, how)}, CBL_SCAN_OPTION_GROUPS},
    .state_size = sizeof(state),
    .release = release,
};

cbl_status cbl_scan_upscale(cbl_scan **scan, const cbl_options *options, cbl_error *err)
{
    static const cbl_scan_kind kind = {&cbl_operation_scan_upscale, prepare, start, NULL, false};
    return cbl_scan_open(scan, &kind, options, err);
}
