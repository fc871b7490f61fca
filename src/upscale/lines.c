/* Each row is read twice. The look-ahead takes it as soon as it has come, and keeps only its leading
 * components, its defects and its footprint. That lets the method work on tall strips. All of its bands are
 * read again when it is nearly due, so few rows of those are held at a time. */
#include "upscale/lines.h"

#include <limits.h>
#include <stdlib.h>

#include "cube/sliding_tile.h"
#include "upscale/gaps.h"
#include "upscale/pipeline.h"

enum { BAND_STRIP_ROWS = 4, MIN_METHOD_ROWS = 16, MAX_METHOD_ROWS = 128 };
/* A chunk is what is read and prepared at once, with its margin. */
enum { CHUNK_VALUES = 1 << 19, MIN_CHUNK_SIDE = 32 };
/* The method gets tiles of its components. What lies beyond this margin makes only a few thousandths of its
 * effect. */
enum { METHOD_COLS = 384, MAX_METHOD_MARGIN = 12 };

struct cbl_upscale_lines {
    cbl_upscale_pipeline *pipeline;
    cbl_source *source;
    int method_rows, method_cols, method_margin;
    int band_margin; /* of the bands, around the rows that are estimated */
    int chunk_side;

    cbl_window held;
    bool has_ended;
    int next_row, method_end; /* the row to be made, and the first that the method has not done */
    cbl_defects defects;
    uint8_t *distances;
    cbl_tile fine_components; /* of a whole strip */

    /* The chunk that was last read. */
    cbl_tile chunk;
    bool has_gaps;
    uint8_t *chunk_ring;
    cbl_footprint chunk_footprint;
    cbl_defects chunk_defects;
    cbl_pool pool, chunk_pool;
};

static int end_of(cbl_window window)
{
    return window.row + window.rows;
}

static cbl_window rows_between(const cbl_upscale_lines *l, int first, int end)
{
    return (cbl_window){first, 0, end - first, l->source->info.cols};
}

static int chunk_margin(const cbl_upscale_lines *l)
{
    return CBL_MAX(l->pipeline->tiles.rings, l->pipeline->tiles.seeks_defects ? CBL_DEFECT_MARGIN : 0);
}

/* Steps through a window in parts that fit the chunk with their margin. */
static bool next_chunk(const cbl_upscale_lines *l, cbl_window *core, cbl_window whole)
{
    const int margins = 2 * chunk_margin(l), side = l->chunk_side,
              rows = (int)cbl_divide_up(whole.rows, cbl_divide_up(whole.rows, side - margins));
    return cbl_window_next(core, whole, rows, side * side / (rows + margins) - margins);
}

/* Reads and prepares the chunk. It gets the margin for gaps only if it has any. */
static cbl_status read_chunk(cbl_upscale_lines *l, cbl_window core, bool seeks_defects, cbl_error *err)
{
    const cbl_upscale_pipeline *p = l->pipeline;
    const cbl_job *job = p->ctx.job;
    cbl_tile *chunk = &l->chunk;
    chunk->window = cbl_window_grow(core, seeks_defects ? CBL_DEFECT_MARGIN : 0, l->held);
    CBL_TRY(l->source->read(l->source, chunk, err));
    l->has_gaps = cbl_any_missing(chunk->values, cbl_value_count(chunk));
    if (l->has_gaps) {
        chunk->window = cbl_window_grow(core, chunk_margin(l), l->held);
        CBL_TRY(l->source->read(l->source, chunk, err));
    }
    if (seeks_defects) {
        CBL_TRY(cbl_defects_take_out(&l->chunk_defects, p->prepared.defect_model, job, chunk, err));
        cbl_defects_add_within(&l->defects, &l->chunk_defects, core);
    } else {
        cbl_defects_replace(&l->defects, chunk);
    }
    cbl_units_convert(&p->prepared.units, chunk);
    l->chunk_footprint = (cbl_footprint){0};
    if (!l->has_gaps) return CBL_OK;
    cbl_pool_free(&l->chunk_pool);
    CBL_TRY(cbl_footprint_find(&l->chunk_footprint, &l->chunk_pool, chunk, job->threads, err));
    cbl_fill_gaps_of(chunk, &l->chunk_footprint, l->chunk_ring, p->tiles.rings, p->ctx.statistics.mean,
                     job->threads);
    return CBL_OK;
}

/* The rows that the look-ahead keeps above those that are estimated. */
static int rows_kept(const cbl_upscale_lines *l)
{
    return CBL_MAX(CBL_MAX(l->method_margin, cbl_pipeline_interpolation_margin(l->pipeline)),
                   CBL_LIMITS_KEPT_ROWS);
}

/* The most rows that it holds from the first estimated one on. */
static int rows_taken(const cbl_upscale_lines *l)
{
    return CBL_MAX(l->method_rows, BAND_STRIP_ROWS) + rows_kept(l);
}

static bool has_taken_all(const cbl_upscale_lines *l)
{
    return l->has_ended && end_of(l->pipeline->components.window) == end_of(l->held);
}

/* Works out the distances to data anew. If another row follows, it may have data, so the last row's pixels
 * count as being next to it. */
static void complete_footprint(cbl_upscale_lines *l)
{
    cbl_footprint *footprint = &l->pipeline->ctx.footprint;
    const size_t pixels = cbl_window_pixels(footprint->window),
                 near_next = has_taken_all(l) ? pixels : pixels - footprint->window.cols;
    bool has_empty = false;
    for (size_t i = 0; i < pixels; i++) {
        has_empty |= l->distances[i] != 0;
        if (l->distances[i]) l->distances[i] = i < near_next ? UINT8_MAX : 1;
    }
    footprint->distances = has_empty ? l->distances : NULL;
    if (has_empty) cbl_footprint_spread(footprint);
}

/* Takes the rows whose own margin has come, and at least those that bicubic interpolation reads. */
static cbl_status look_ahead(cbl_upscale_lines *l, int row, int rows, cbl_error *err)
{
    cbl_upscale_pipeline *p = l->pipeline;
    cbl_footprint *footprint = &p->ctx.footprint;
    const cbl_window before = footprint->window;
    const int ready = end_of(l->held) - (l->has_ended ? 0 : chunk_margin(l)),
              end = CBL_MIN(CBL_MAX(ready, row + rows + CBL_BOUNDS_MARGIN),
                            CBL_MIN(end_of(l->held), row + rows_taken(l)));
    if (end <= end_of(before)) return CBL_OK;
    const cbl_window to = rows_between(l, CBL_MAX(before.row, row - rows_kept(l)), end),
                     fresh =
                         cbl_slide_rows(l->distances, sizeof *l->distances, before, to, p->ctx.job->threads);
    cbl_tile_slide(&p->components, to, p->ctx.job->threads);
    footprint->window = to;
    cbl_defects_forget_above(&l->defects, to.row);
    for (cbl_window core = {0}; next_chunk(l, &core, fresh);) {
        CBL_TRY(read_chunk(l, core, p->tiles.seeks_defects, err));
        if (p->to_components)
            cbl_mix_bands_in(p->ctx.job, p->to_components, &l->chunk, NULL, &p->components, core);
        for (int r = core.row; r < end_of(core); r++)
            for (int c = core.col; c < core.col + core.cols; c++)
                l->distances[cbl_tile_index(&p->components, r, c)] =
                    (uint8_t)cbl_footprint_distance(&l->chunk_footprint, r, c);
    }
    cbl_defects_sort(&l->defects);
    complete_footprint(l);
    return l->defects.failed ? cbl_out_of_memory(err) : CBL_OK;
}

static int method_input_cols(const cbl_upscale_lines *l)
{
    return CBL_MIN(l->method_cols + 2 * l->method_margin, l->source->info.cols);
}

static cbl_status run_method(cbl_upscale_lines *l, int row, int rows, cbl_error *err)
{
    cbl_upscale_pipeline *p = l->pipeline;
    CBL_TRY(look_ahead(l, row, rows, err));
    const cbl_window known = p->components.window;
    const int end = end_of(known) - (has_taken_all(l) ? 0 : l->method_margin);
    l->method_end = CBL_MAX(row + rows, CBL_MIN(end, row + l->method_rows));
    const cbl_window strip = rows_between(l, row, l->method_end);
    l->fine_components.window = cbl_window_enlarged(strip, p->config->scale);
    for (cbl_window core = {0}; cbl_window_next(&core, strip, strip.rows, l->method_cols);) {
        /* Tiles of one width can share a compiled network. */
        cbl_window input = cbl_window_grow(core, l->method_margin, known);
        input.cols = method_input_cols(l);
        input.col = CBL_MIN(input.col, known.cols - input.cols);
        p->fine_components.window = (cbl_window){0};
        CBL_TRY(cbl_pipeline_run_method(p, core, input, err));
        cbl_tile_copy_window(&l->fine_components, &p->fine_components, p->fine_components.window);
    }
    p->fine_components = l->fine_components;
    return CBL_OK;
}

static int band_rows_kept(const cbl_upscale_lines *l)
{
    return CBL_MAX(l->band_margin, l->pipeline->limiter ? CBL_LIMITS_KEPT_ROWS : 0);
}

static int band_rows(const cbl_upscale_lines *l)
{
    return band_rows_kept(l) + BAND_STRIP_ROWS + l->band_margin;
}

/* The marks of the gaps take no memory before the first gap. */
static cbl_status copy_marks(cbl_upscale_lines *l, cbl_window core, cbl_error *err)
{
    cbl_upscale_pipeline *p = l->pipeline;
    const size_t bands = p->x.bands;
    if (l->has_gaps && !p->ring &&
        !(p->ring = CBL_NEW(&l->pool, uint8_t, band_rows(l), p->x.window.cols, bands)))
        return cbl_out_of_memory(err);
    for (int row = core.row; p->ring && row < end_of(core); row++) {
        uint8_t *marks = p->ring + cbl_tile_index(&p->x, row, core.col) * bands;
        if (l->has_gaps)
            memcpy(marks, l->chunk_ring + cbl_tile_index(&l->chunk, row, core.col) * bands,
                   core.cols * bands);
        else
            memset(marks, 0, core.cols * bands);
    }
    return CBL_OK;
}

static cbl_status read_bands(cbl_upscale_lines *l, int row, cbl_error *err)
{
    cbl_upscale_pipeline *p = l->pipeline;
    const cbl_window to =
        rows_between(l, CBL_MAX(p->x.window.row, row - band_rows_kept(l)),
                     CBL_MIN(row + BAND_STRIP_ROWS + l->band_margin, end_of(p->components.window)));
    if (end_of(to) == end_of(p->x.window)) return CBL_OK;
    if (p->ring) cbl_slide_rows(p->ring, p->x.bands, p->x.window, to, p->ctx.job->threads);
    const cbl_window fresh = cbl_tile_slide(&p->x, to, p->ctx.job->threads);
    if (!p->ring) { /* Until the first gap, rows need no margin, and can be read in place. */
        cbl_tile rows = {.window = fresh, .bands = p->x.bands, .values = cbl_tile_pixel(&p->x, fresh.row, 0)};
        CBL_TRY(l->source->read(l->source, &rows, err));
        const bool has_gaps = cbl_any_missing(rows.values, cbl_value_count(&rows));
        cbl_defects_replace(&l->defects, &rows);
        cbl_units_convert(&p->prepared.units, &rows);
        if (!has_gaps) return CBL_OK;
    }
    for (cbl_window core = {0}; next_chunk(l, &core, fresh);) {
        CBL_TRY(read_chunk(l, core, false, err));
        cbl_tile_copy_window(&p->x, &l->chunk, core);
        CBL_TRY(copy_marks(l, core, err));
    }
    return CBL_OK;
}

static cbl_status slide(void *context, int row, int rows, cbl_error *err)
{
    cbl_upscale_lines *l = context;
    cbl_upscale_pipeline *p = l->pipeline;
    if (p->to_bands && row + rows > l->method_end) CBL_TRY(run_method(l, row, rows, err));
    if (row + BAND_STRIP_ROWS + cbl_pipeline_interpolation_margin(p) > end_of(p->components.window))
        CBL_TRY(look_ahead(l, row, rows, err));
    return row + rows + l->band_margin > end_of(p->x.window) ? read_bands(l, row, err) : CBL_OK;
}

static cbl_status start(cbl_upscale_lines *l, int row, cbl_error *err)
{
    cbl_upscale_pipeline *p = l->pipeline;
    const int far = INT_MAX / 2;
    const cbl_window core = rows_between(l, row, far), within = rows_between(l, l->held.row, far);
    const int first = cbl_pipeline_reach(p, core, within).row,
              top = CBL_MAX(first - rows_kept(l), within.row),
              band_top = CBL_MAX(first - band_rows_kept(l), within.row);
    p->ctx.footprint = (cbl_footprint){.window = p->components.window = rows_between(l, top, top)};
    p->x.window = rows_between(l, band_top, band_top);
    l->method_end = first;
    l->defects.count = 0;
    return cbl_pipeline_start(p, core, within, err);
}

cbl_status cbl_upscale_lines_make(cbl_upscale_lines *l, cbl_window held, bool has_ended, cbl_tile *out,
                                  cbl_error *err)
{
    cbl_upscale_pipeline *p = l->pipeline;
    const int row = out->window.row / p->config->scale;
    l->held = held;
    l->has_ended = has_ended;
    if (row != l->next_row) CBL_TRY(start(l, row, err));
    l->next_row = row + 1;
    if (p->limiter) cbl_limiter_extend(p->limiter, end_of(held));
    return cbl_pipeline_emit(p, out, err);
}

static cbl_window largest_fine_strip(const cbl_upscale_lines *l)
{
    return cbl_window_enlarged(rows_between(l, 0, l->method_rows), l->pipeline->config->scale);
}

static double bytes_needed(const cbl_upscale_lines *l)
{
    const cbl_upscale_pipeline *p = l->pipeline;
    const cbl_upscale_context *ctx = &p->ctx;
    const int cols = l->source->info.cols, ahead = rows_kept(l) + rows_taken(l);
    const size_t spectrum = p->x.bands * (sizeof(float) + sizeof *p->ring),
                 column = band_rows(l) * spectrum +
                          ahead * (p->components.bands * sizeof(float) + sizeof *l->distances),
                 fine = cbl_window_pixels(largest_fine_strip(l)) * ctx->enlarged_components * sizeof(float);
    const cbl_tile_size whole = {rows_between(l, 0, ahead), rows_between(l, 0, ahead)},
                        tile = {{0, 0, l->method_rows, l->method_cols},
                                {0, 0, l->method_rows + 2 * l->method_margin, method_input_cols(l)}};
    return (double)cols * (double)column + (double)(spectrum * l->chunk_side * l->chunk_side + fine) +
           cbl_pipeline_emit_bytes(p, whole) + cbl_pipeline_method_bytes(p, tile);
}

static cbl_status allocate(cbl_upscale_lines *l, cbl_error *err)
{
    cbl_upscale_pipeline *p = l->pipeline;
    cbl_pool *pool = &l->pool;
    const int cols = l->source->info.cols, bands = p->x.bands, ahead = rows_kept(l) + rows_taken(l);
    CBL_TRY(cbl_tile_alloc(&l->chunk, pool, (cbl_window){0, 0, l->chunk_side, l->chunk_side}, bands, err));
    l->fine_components = (cbl_tile){.bands = p->ctx.enlarged_components};
    l->fine_components.values =
        CBL_NEW(pool, float, cbl_window_pixels(largest_fine_strip(l)), l->fine_components.bands);
    l->chunk_ring = CBL_NEW(pool, uint8_t, l->chunk_side, l->chunk_side, bands);
    l->distances = CBL_NEW(pool, uint8_t, ahead, cols);
    p->x.values = CBL_NEW(pool, float, band_rows(l), cols, bands);
    p->components.values = CBL_NEW(pool, float, ahead, cols, p->components.bands);
    p->defects = &l->defects;
    p->slide = slide;
    p->slide_context = l;
    return pool->failed ? cbl_out_of_memory(err) : CBL_OK;
}

/* How many rows are ready, from the first of those that are being estimated. The limits have two rows
 * estimated at once, below the one that is made. */
static int rows_ahead(const cbl_upscale_lines *l, int delay)
{
    return delay + 1 - chunk_margin(l) - (l->pipeline->limiter ? CBL_LIMITS_REACH - 1 : 0);
}

cbl_status cbl_upscale_lines_open(cbl_upscale_lines **lines, cbl_upscale_pipeline *p, cbl_source *source,
                                  int delay, cbl_error *err)
{
    *lines = NULL;
    const cbl_upscale_context *ctx = &p->ctx;
    const bool measures_bands = p->interpolator.measured == &p->x;
    cbl_upscale_lines plan = {
        .pipeline = p,
        .source = source,
        .method_cols = (int)cbl_divide_up(source->info.cols, cbl_divide_up(source->info.cols, METHOD_COLS)),
        .method_margin = CBL_MIN(ctx->margin, MAX_METHOD_MARGIN),
        .band_margin = measures_bands ? cbl_pipeline_interpolation_margin(p)
                                      : CBL_MAX(cbl_filter_margin(&ctx->sct.up), CBL_BOUNDS_MARGIN),
        .chunk_side = CBL_MAX((int)sqrt((double)CHUNK_VALUES / p->x.bands), MIN_CHUNK_SIDE),
        .next_row = -1};
    const int ahead = rows_ahead(&plan, delay);
    plan.method_rows = CBL_MIN(ahead - plan.method_margin, MAX_METHOD_ROWS);
    /* What is worked out for a row is kept, so each strip must have all of its margin at once. */
    if (plan.method_rows < (p->limiter ? 2 : 1) ||
        (p->config->sct && ahead < BAND_STRIP_ROWS + cbl_pipeline_interpolation_margin(p)))
        return CBL_OK;
    p->interpolator.strip_rows = BAND_STRIP_ROWS;
    while (plan.method_rows > MIN_METHOD_ROWS && bytes_needed(&plan) > (double)ctx->job->ram)
        plan.method_rows--;
    if (bytes_needed(&plan) > (double)ctx->job->ram) {
        p->interpolator.strip_rows = CBL_INTERPOLATOR_ROWS;
        return CBL_OK;
    }
    if (!(*lines = malloc(sizeof plan))) return cbl_out_of_memory(err);
    **lines = plan;
    return allocate(*lines, err);
}

bool cbl_upscale_lines_are_slow(const cbl_upscale_lines *lines)
{
    return lines->method_rows < lines->method_margin;
}

void cbl_upscale_lines_free(cbl_upscale_lines *lines)
{
    if (!lines) return;
    cbl_defects_free(&lines->defects);
    cbl_defects_free(&lines->chunk_defects);
    cbl_pool_free(&lines->chunk_pool);
    cbl_pool_free(&lines->pool);
    free(lines);
}
