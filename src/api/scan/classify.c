/* A classifier looks some lines back and as many ahead. Where it reduces the bands, each line is reduced as
 * it comes, into a second ring, and the raw lines that lie behind need not be kept. */
#include "api/model_frames.h"
#include "api/scan/scan.h"
#include "base/numbers.h"
#include "classify/mapper.h"
#include "classify/table/table.h"
#include "io/labels/legend_file.h"
#include "model/bands.h"
#include "model/frames.h"

/* Taller strips spend less on their margins. These keep a camera of 1,000 x 200 floats within 64 MB. */
enum { STRIP_BYTES = 5000000, LOWEST_STRIP = 4, USUAL_STRIP = 32, TALLEST_STRIP = 64, WIDEST_TILE = 72 };
enum { MIN_INTERVAL = 4 }; /* lines between two measurements of the light */

typedef struct {
    cbl_scan scan;
    const char *model_path, *legend_path;
    cbl_recoding recoding;
    cbl_map_options map;
    cbl_model *model;
    cbl_mapper *mapper;
    cbl_mapper_needs needs;
    cbl_ring components;
    cbl_source *reduced;
    int64_t measured; /* the lines that had come when the light was last measured */
} state;

static const cbl_option options_table[] = {
    {CBL_FLAG("model", state, model_path, TEXT), .required = true, .placeholder = "FILE",
     .help = "a model from 'train classifier'"},
    {CBL_FLAG("legend", state, legend_path, TEXT), .placeholder = "FILE",
     .help = "the ids to give, as a CSV of id,name and optionally from; rows that share an id merge"},
    {0},
};

static cbl_status check_bands(const state *s, cbl_source *blank, cbl_error *err)
{
    cbl_job silent = s->scan.job;
    silent.listener = (cbl_listener){0};
    cbl_source *view;
    CBL_TRY(cbl_view_model_bands(&view, &silent, blank, s->model, err));
    cbl_source_free(view);
    return CBL_OK;
}

static cbl_status prepare(cbl_scan *scan, cbl_source *blank, cbl_error *err)
{
    state *s = (state *)scan;
    CBL_TRY(cbl_model_read(&s->model, &scan->job, s->model_path, err));
    if (s->model->task != CBL_TASK_CLASSIFY)
        return cbl_fail(err, CBL_ERR_INPUT, "%s is an upscaler; use it with 'scan upscale'", s->model_path);
    cbl_read_for_model(&scan->read, s->model);
    CBL_TRY(cbl_classifier_adapt(&s->model, &scan->job, blank, err));
    CBL_TRY(check_bands(s, blank, err));
    const cbl_legend *legend;
    CBL_TRY(cbl_read_legend(&legend, &scan->job, s->legend_path, &scan->pool, err));
    CBL_TRY(cbl_legend_recode(&s->recoding, legend, &s->model->classes, s->model_path, &scan->pool, err));
    s->map.recoding = &s->recoding;
    CBL_TRY(cbl_mapper_open(&s->mapper, s->model, &scan->job, s->map, err));
    const cbl_mapper_needs needs = s->needs = cbl_mapper_needs_of(s->mapper);
    const int strip = (int)CBL_MAX(LOWEST_STRIP, CBL_MIN(STRIP_BYTES / scan->ring.line_bytes, USUAL_STRIP));
    const int delay = scan->delay < 0 ? needs.reach + strip - 1 : scan->delay;
    scan->layout = (cbl_scan_layout){.delay = delay, .rows = 1, .bands = 1};
    CBL_TRY(cbl_scan_require_delay(scan, needs.reach, err));
    s->components.line_bytes = sizeof(float) * blank->info.cols * needs.components;
    if (!needs.components || s->components.line_bytes > scan->ring.line_bytes / 2)
        return cbl_ring_alloc(&scan->ring, delay + 1 + needs.reach, &scan->job, &scan->pool, err);
    CBL_TRY(cbl_ring_alloc(&s->components, delay + 1 + needs.reach, &scan->job, &scan->pool, err));
    return cbl_ring_alloc(&scan->ring, delay + 1 + needs.spectra_reach, &scan->job, &scan->pool, err);
}

static cbl_status reduce_new_lines(cbl_scan *scan, cbl_error *err)
{
    state *s = (state *)scan;
    cbl_ring *ring = &s->components;
    ring->origin = scan->ring.origin;
    for (; s->reduced && ring->count < scan->ring.count; ring->count++) {
        const int row = cbl_ring_rows(ring);
        CBL_TRY(cbl_mapper_reduce(s->mapper, row, (float *)cbl_ring_line(ring, row), err));
    }
    return CBL_OK;
}

/* The first lines may show an empty belt, and lamps drift, so the light is measured again on
 * the lines whose results are still due. */
static cbl_status before_strip(cbl_scan *scan, cbl_error *err)
{
    state *s = (state *)scan;
    if (scan->ring.count < s->measured + (scan->has_ended ? 1 : MIN_INTERVAL)) return CBL_OK;
    s->measured = scan->ring.count;
    const int due = (int)(scan->ring.count - scan->given);
    bool has_changed;
    const cbl_window lines = {cbl_ring_rows(&scan->ring) - due, 0, due, scan->layout.cols};
    cbl_mapper_explain(s->mapper);
    CBL_TRY(cbl_mapper_follow_light(s->mapper, lines, &has_changed, err));
    if (has_changed && s->reduced) s->components.count = scan->given;
    return reduce_new_lines(scan, err);
}

static void finish(cbl_scan *scan)
{
    cbl_mapper_explain(((state *)scan)->mapper);
}

static cbl_status start(cbl_scan *scan, cbl_error *err)
{
    state *s = (state *)scan;
    cbl_strips *strips = &scan->strips;
    if (s->model->frames)
        CBL_TRY(cbl_model_check_frames(s->model, scan->lines, err)); /* a blank line did not show its units */
    CBL_TRY(cbl_mapper_take(s->mapper, scan->lines, true, &strips->source, err));
    s->measured = scan->ring.count;
    if (s->components.bytes) {
        const cbl_cube_info info = {.cols = scan->layout.cols, .bands = s->needs.components};
        CBL_TRY(cbl_source_of_ring(&s->reduced, &s->components, &info, err));
        strips->source = s->reduced;
    }
    strips->tiling = cbl_mapper_tiling(s->mapper, s->reduced != NULL);
    strips->rows = TALLEST_STRIP;
    strips->cols = WIDEST_TILE;
    CBL_TRY(reduce_new_lines(scan, err));
    return cbl_scan_plan_strips(scan, err);
}

static void release(void *data)
{
    state *s = data;
    cbl_source_free(s->reduced);
    cbl_mapper_free(s->mapper);
    cbl_model_free(s->model);
}

const cbl_operation cbl_operation_scan_classify = {
    .groups = {{options_table, 0}, {cbl_map_option_table, offsetof(state, map)}, CBL_SCAN_OPTION_GROUPS},
    .state_size = sizeof(state),
    .release = release,
};

cbl_status cbl_scan_classify(cbl_scan **scan, const cbl_options *options, cbl_error *err)
{
    static const cbl_scan_kind kind = {
        &cbl_operation_scan_classify, prepare, start, reduce_new_lines, true, before_strip, finish};
    return cbl_scan_open(scan, &kind, options, err);
}

int64_t cbl_scan_count_unknown(const cbl_scan *scan)
{
    return scan->kind->gives_ids ? cbl_mapper_count_unknown(((const state *)scan)->mapper) : 0;
}
