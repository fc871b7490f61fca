/* The command `scan upscale`: upscales the lines of a line-scan camera as they arrive.
 *
 * The blur, the components and the noise are learned from the first lines. Those may show a closed shutter or
 * an empty belt, so all is learned again whenever the lines that are due prove far more active, or sharper.
 */
#include "upscale/upscale.h"
#include "api/model_frames.h"
#include "api/scan/activity.h"
#include "api/scan/scan.h"
#include "api/upscale_choice.h"
#include "base/numbers.h"
#include "model/reordering.h"
#include "upscale/blur/estimate.h"
#include "upscale/blur/sharpness.h"
#include "upscale/lines.h"

enum { LONG_DELAY = 96, SHORT_DELAY = 64, DELAY_BYTES = 27 << 20 };
enum { USUAL_MARGIN = 48, MAX_STRIP_ROWS = 128, MAX_TILE_COLS = 512 };
/* Eigen's filters and its network reach beyond this many lines, but hardly change a result there. */
enum { ENOUGH_FOR_EIGEN = 32 };
/* Lines that are this many times as active as others show a new scene. */
static const double rise = 3;
/* Lines count as sharper if the variance of their estimated blur is lower by this, in square pixels. */
static const double sharper_variance = 0.03;
/* Quiet lines before a scene are not learned from, if they are more than this share of the lines. */
static const double quiet_share = 0.25;

typedef struct {
    cbl_scan scan;
    cbl_upscale_choice choice, stated; /* with the estimate of the blur, and before it */
    cbl_reordering reordering;
    cbl_upscale_pipeline *pipeline;
    cbl_upscale_lines *by_lines; /* NULL where the work goes tile by tile */
    cbl_source *learned_lines;   /* those of the pipeline's first pass */
    cbl_activity activity;       /* of the lines that were last due */
    double level;                /* of the learned lines' activity */
    int64_t checked;             /* the lines that had arrived when the blur was last estimated */
    bool saw_little;             /* the scene had only just begun */
} state;

static cbl_status match_bands(cbl_reordering *reordering, const cbl_upscale_config *config,
                              cbl_source **source, cbl_sink **sink, cbl_error *err)
{
    return config->model && !config->method->any_bands
               ? cbl_reorder_bands(reordering, config->model, source, sink, err)
               : CBL_OK;
}

/* A model of 0.1.0 must give the result that it gave then, which was by tiles. */
static bool has_first_rules(const cbl_upscale_config *config)
{
    return config->model && config->model->has_first_rules;
}

static bool needs_tiles(const cbl_scan *scan, const cbl_upscale_config *config)
{
    return config->method->enlarge || scan->job.tile || has_first_rules(config);
}

/* The method's margin is known only after the first lines. The default delay is well above the usual margins,
 * so that most of it is left for a strip. Work that goes line by line does well with less, so there the delay
 * takes only a small part of the memory. */
static int default_delay(const cbl_scan *scan, const cbl_upscale_config *config)
{
    if (needs_tiles(scan, config)) return LONG_DELAY;
    const size_t affordable = CBL_MIN(DELAY_BYTES, scan->job.ram / 4) / scan->ring.line_bytes;
    return (int)CBL_MAX(CBL_MIN(affordable, LONG_DELAY), SHORT_DELAY);
}

/* The lines that are kept above the one that is due. A short delay may prove too short for working line by
 * line once a new scene is learned, so it leaves room for the margin of tiles. */
static int lines_behind(int delay)
{
    return CBL_MIN(delay, CBL_MAX(SHORT_DELAY - delay, CBL_LINES_BEHIND));
}

static cbl_status prepare(cbl_scan *scan, cbl_source *blank, cbl_error *err)
{
    cbl_upscale_choice *choice = &((state *)scan)->choice;
    CBL_TRY(cbl_choose_upscale_method(&scan->job, choice, err));
    CBL_TRY(cbl_apply_upscale_settings(&scan->job, choice, err));
    CBL_TRY(cbl_choose_blur(&scan->job, choice, err));
    const int delay = scan->delay < 0 ? default_delay(scan, &choice->config) : scan->delay;
    scan->layout = (cbl_scan_layout){.delay = delay, .rows = choice->scale, .bands = blank->info.bands};
    if (!(((state *)scan)->activity.of_lines = CBL_NEW(&scan->pool, double, delay + 1)))
        return cbl_out_of_memory(err);
    cbl_read_for_model(&scan->read, choice->model);
    cbl_reordering trial = {0};
    const cbl_status status = match_bands(&trial, &choice->config, &blank, &(cbl_sink *){&scan->queue}, err);
    cbl_reordering_free(&trial);
    CBL_TRY(status);
    if (!scan->read.dark && !scan->read.white && scan->job.device == CBL_DEVICE_CPU)
        cbl_job_allow_for_no_libraries(&scan->job);
    return cbl_ring_alloc(&scan->ring, delay + 1 + lines_behind(delay), &scan->job, &scan->pool, err);
}

static void forget(state *s)
{
    cbl_upscale_lines_free(s->by_lines);
    cbl_upscale_pipeline_free(s->pipeline);
    cbl_source_free(s->learned_lines);
    s->by_lines = NULL;
    s->pipeline = NULL;
    s->learned_lines = NULL;
}

static cbl_status make_line(cbl_scan *scan, cbl_error *err)
{
    const cbl_scan_layout layout = scan->layout;
    cbl_window held = cbl_whole_window(&scan->strips.source->info);
    held.row = CBL_MAX(held.rows - scan->ring.capacity, 0);
    held.rows -= held.row;
    cbl_tile out = {
        .window = {(int)(scan->given - scan->ring.origin) * layout.rows, 0, layout.rows, layout.cols},
        .bands = layout.bands,
        .values = scan->results};
    return cbl_upscale_lines_make(((state *)scan)->by_lines, held, scan->has_ended, &out, err);
}

/* Line by line is the faster way, but it must hold whole lines, and needs a little more delay. */
static cbl_status try_lines(state *s, cbl_error *err)
{
    cbl_scan *scan = &s->scan;
    if (needs_tiles(scan, &s->choice.config)) return CBL_OK;
    CBL_TRY(cbl_scan_plan_lines(scan, make_line, err));
    return cbl_upscale_lines_open(&s->by_lines, s->pipeline, scan->strips.source, scan->layout.delay, err);
}

/* Estimates the blur and makes the first pass, on the window `lines`, in place of any earlier ones. */
static cbl_status learn_from(state *s, cbl_window lines, cbl_error *err)
{
    cbl_scan *scan = &s->scan;
    cbl_strips *strips = &scan->strips;
    cbl_pool_free(&scan->strip_pool);
    forget(s);
    cbl_scan_return_free_memory();
    s->choice = s->stated;
    s->checked = scan->ring.count;
    CBL_TRY(cbl_view_window(&s->learned_lines, strips->source, lines, err));
    CBL_TRY(cbl_estimate_unstated_blur(&scan->job, &s->choice, s->learned_lines, err));
    CBL_TRY(cbl_upscale_pipeline_open(&s->pipeline, &scan->job, &s->choice.config, s->learned_lines, err));
    strips->tiling = cbl_upscale_pipeline_tiling(s->pipeline, &strips->source->info);
    strips->rows = MAX_STRIP_ROWS;
    strips->cols = MAX_TILE_COLS;
    cbl_scan_return_free_memory();
    return CBL_OK;
}

/* Measures the lines whose results are still due, and finds those of them that show the scene. */
static cbl_status find_scene(cbl_window *scene, double *level, cbl_window *due, state *s, cbl_error *err)
{
    const cbl_scan *scan = &s->scan;
    cbl_source *source = scan->strips.source;
    source->info.rows = cbl_ring_rows(&scan->ring);
    const int count = (int)(scan->ring.count - scan->given);
    *scene = *due = (cbl_window){source->info.rows - count, 0, count, source->info.cols};
    cbl_pool pool = {0};
    const cbl_status status = cbl_activity_measure(&s->activity, &pool, source, *due, err);
    if (!status) {
        const cbl_window active = cbl_activity_from_first(&s->activity, s->activity.level / rise);
        if (active.rows > 0 && active.rows < (1 - quiet_share) * count) *scene = active;
        *level = s->activity.level;
    }
    cbl_pool_free(&pool);
    return status;
}

static bool learns(const state *s)
{
    return s->choice.config.sct || s->choice.config.model;
}

/* Lines that were out of focus give too wide a blur, and only later ones can show that. */
static cbl_status is_sharper(bool *sharper, state *s, cbl_window lines, cbl_error *err)
{
    cbl_scan *scan = &s->scan;
    *sharper = false;
    if (!s->choice.estimates_blur || scan->ring.count - s->checked < lines.rows) return CBL_OK;
    s->checked = scan->ring.count;
    cbl_source *view;
    cbl_blur blur;
    CBL_TRY(cbl_view_window(&view, scan->strips.source, lines, err));
    const cbl_status status = cbl_blur_of_cube(&blur, &scan->job, view, s->choice.scale, err);
    cbl_source_free(view);
    cbl_scan_return_free_memory();
    CBL_TRY(status);
    const cbl_filter filter = cbl_filter_of_blur(blur, s->choice.scale);
    *sharper = cbl_blur_variance(&filter) < cbl_blur_variance(&s->choice.config.blur) - sharper_variance;
    return CBL_OK;
}

static cbl_status before_strip(cbl_scan *scan, cbl_error *err)
{
    state *s = (state *)scan;
    if (!learns(s) || scan->given == 0) return CBL_OK;
    cbl_window scene, due;
    double level;
    CBL_TRY(find_scene(&scene, &level, &due, s, err));
    const bool has_risen = level > rise * s->level && scene.row < due.row + scan->strips.rows,
               has_more =
                   s->saw_little && scene.rows > s->learned_lines->info.rows && rise * level > s->level;
    /* An empty belt says nothing about the blur. */
    bool has_sharpened = false;
    if (rise * level > s->level) CBL_TRY(is_sharper(&has_sharpened, s, scene, err));
    if (!has_risen && !has_more && !has_sharpened) return CBL_OK;
    s->level = level;
    s->saw_little = scene.rows < due.rows;
    CBL_TRY(learn_from(s, scene, err));
    /* A new scene may want more lines than there are, but the far ones hardly matter. */
    cbl_tiling *tiling = &scan->strips.tiling;
    tiling->margin = CBL_MIN(tiling->margin, scan->layout.delay);
    CBL_TRY(try_lines(s, err));
    if (s->by_lines) return CBL_OK;
    tiling->margin = CBL_MIN(tiling->margin, scan->ring.capacity - scan->layout.delay - 1);
    return cbl_scan_plan_strips(scan, err);
}

static cbl_status start(cbl_scan *scan, cbl_error *err)
{
    state *s = (state *)scan;
    cbl_strips *strips = &scan->strips;
    strips->source = scan->lines;
    CBL_TRY(match_bands(&s->reordering, &s->choice.config, &strips->source, &strips->sink, err));
    if (!has_first_rules(&s->choice.config)) s->choice.config.min_rows = LONG_DELAY + 1;
    s->stated = s->choice;
    cbl_window scene, due;
    CBL_TRY(find_scene(&scene, &s->level, &due, s, err));
    s->saw_little = scene.rows < due.rows;
    CBL_TRY(learn_from(s, scene, err));
    if (s->choice.config.method == &cbl_method_eigen && scan->layout.delay >= ENOUGH_FOR_EIGEN)
        strips->tiling.margin = CBL_MIN(strips->tiling.margin, scan->layout.delay);
    CBL_TRY(try_lines(s, err));
    if (s->by_lines) {
        if (cbl_upscale_lines_are_slow(s->by_lines)) cbl_scan_note_short_delay(scan);
        return CBL_OK;
    }
    const int behind =
        CBL_MIN(CBL_MAX(strips->tiling.margin, learns(s) ? USUAL_MARGIN : 0), scan->layout.delay);
    CBL_TRY(cbl_ring_grow(&scan->ring, scan->layout.delay + 1 + behind, &scan->job, &scan->pool, err));
    return cbl_scan_plan_strips(scan, err);
}

static void release(void *data)
{
    state *s = data;
    forget(s);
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
    static const cbl_scan_kind kind = {.operation = &cbl_operation_scan_upscale,
                                       .prepare = prepare,
                                       .start = start,
                                       .before_strip = before_strip};
    return cbl_scan_open(scan, &kind, options, err);
}
