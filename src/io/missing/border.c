#include "io/missing/border.h"

#include <stdlib.h>

#include "base/numbers.h"

enum { MAX_STRIP_PIXELS = 1 << 21 };

typedef enum { UNDECIDED, QUEUED, BORDER, DATA } run_state;

typedef struct {
    int start, end;
    float level;
    run_state state;
} run;

typedef struct cbl_border_row {
    int64_t tag; /* 1 + the line whose runs these are, or 0 */
    run *runs;
    int count;
} row_runs;

static int64_t line_of(const cbl_border *b, int row)
{
    return row + (b->ring ? b->ring->origin : 0);
}

static row_runs *slot_of(const cbl_border *b, int row)
{
    return &b->rows[line_of(b, row) % b->slots];
}

static bool is_listed(const cbl_border *b, int row)
{
    return slot_of(b, row)->tag == line_of(b, row) + 1;
}

/* Returns the number of runs. `runs` may be NULL. */
static int find_runs(run *runs, const float *levels, int cols)
{
    int count = 0;
    for (int start = 0, end = 1; start < cols; start = end++) {
        if (isnan(levels[start])) continue;
        while (end < cols && levels[end] == levels[start]) end++;
        if (runs) runs[count] = (run){.start = start, .end = end, .level = levels[start]};
        count++;
    }
    return count;
}

/* The tile holds whole rows. */
static cbl_status list_rows(cbl_border *b, const cbl_tile *levels, cbl_error *err)
{
    const cbl_window w = levels->window;
    for (int row = w.row; row < w.row + w.rows; row++) {
        if (is_listed(b, row)) continue;
        const int count = find_runs(NULL, cbl_tile_pixel(levels, row, 0), w.cols);
        run *runs = count ? calloc(count, sizeof *runs) : NULL;
        if (count && !runs) return cbl_out_of_memory(err);
        if (runs) find_runs(runs, cbl_tile_pixel(levels, row, 0), w.cols);
        row_runs *slot = slot_of(b, row);
        b->bytes += (count - slot->count) * sizeof *runs;
        free(slot->runs);
        *slot = (row_runs){line_of(b, row) + 1, runs, count};
    }
    return CBL_OK;
}

/* Reads the row, and the others of its block in the file. */
static cbl_status read_strip(cbl_border *b, int row, cbl_error *err)
{
    const cbl_cube_info *info = b->info;
    const int height = CBL_MAX(1, CBL_MIN(info->block_rows, MAX_STRIP_PIXELS / info->cols));
    const int top = row - row % height;
    cbl_tile levels = {.window = {top, 0, b->ring ? 1 : CBL_MIN(height, info->rows - top), info->cols},
                       .bands = 1};
    b->pixels_to_read -= (double)cbl_window_pixels(levels.window);
    if (b->pixels_to_read < 0) return CBL_OK;
    if (!(levels.values = calloc(cbl_window_pixels(levels.window), sizeof(float))))
        return cbl_out_of_memory(err);
    cbl_status status = b->read(b->context, &levels, err);
    if (!status) status = list_rows(b, &levels, err);
    free(levels.values);
    return status;
}

/* Gives no runs for a row that is out of reach. A stream's runs outlast its lines by one. */
static cbl_status get_row(row_runs *found, cbl_border *b, int row, cbl_error *err)
{
    const int64_t line = line_of(b, row), end = b->ring ? b->ring->count : b->info->rows;
    *found = (row_runs){0};
    if (line < 0 || line < end - b->slots || line >= end) return CBL_OK;
    if (!is_listed(b, row) && (!b->ring || line >= end - b->ring->capacity)) CBL_TRY(read_strip(b, row, err));
    if (is_listed(b, row)) *found = *slot_of(b, row);
    return CBL_OK;
}

/* The index of the first run that ends after `col`. */
static int first_run_from(const row_runs *row, int col)
{
    int low = 0;
    for (int high = row->count; low < high;) {
        const int middle = low + (high - low) / 2;
        if (row->runs[middle].end <= col)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

typedef struct {
    int row;
    run *run;
} queued_run;

/* A breadth-first search through one area. */
typedef struct {
    cbl_border *border;
    queued_run *queue;
    size_t count;
    int64_t pixels;
    bool reaches_edge;
    cbl_pool pool;
} search;

static bool is_border(const search *s)
{
    return s->reaches_edge && s->pixels >= s->border->min_pixels;
}

static cbl_status enqueue(search *s, int row, run *r, cbl_error *err)
{
    const cbl_border *b = s->border;
    queued_run *queue = cbl_pool_grow(&s->pool, s->queue, s->count, sizeof *queue);
    if (!queue) return cbl_out_of_memory(err);
    s->queue = queue;
    queue[s->count++] = (queued_run){row, r};
    r->state = QUEUED;
    s->pixels += r->end - r->start;
    s->reaches_edge |= r->start == 0 || r->end == b->info->cols || line_of(b, row) == 0 ||
                       (!b->ring && row == b->info->rows - 1);
    return CBL_OK;
}

/* Looks at the runs of a row that touch a run of the area. */
static cbl_status follow(search *s, queued_run from, int row, cbl_error *err)
{
    row_runs next;
    CBL_TRY(get_row(&next, s->border, row, err));
    if (!next.runs) return CBL_OK;
    const int beyond = row == from.row, end = from.run->end + beyond;
    for (int i = first_run_from(&next, from.run->start - beyond); i < next.count && next.runs[i].start < end;
         i++) {
        run *r = &next.runs[i];
        s->reaches_edge |= r->level == CBL_MISSING_PIXEL;
        if (r->level != from.run->level) continue;
        if (r->state == UNDECIDED) CBL_TRY(enqueue(s, row, r, err));
        if (r->state != BORDER) continue;
        s->reaches_edge = true;
        s->pixels += s->border->min_pixels;
    }
    return CBL_OK;
}

static cbl_status decide(cbl_border *b, int row, run *first, cbl_error *err)
{
    search s = {.border = b};
    cbl_status status = enqueue(&s, row, first, err);
    for (size_t i = 0; i < s.count; i++)
        for (int step = -1; step <= 1 && !status && !is_border(&s); step++)
            status = follow(&s, s.queue[i], s.queue[i].row + step, err);
    for (size_t i = 0; i < s.count; i++)
        s.queue[i].run->state = status ? UNDECIDED : is_border(&s) ? BORDER : DATA;
    cbl_pool_free(&s.pool);
    return status;
}

static bool has_level(const float *levels, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (isfinite(levels[i])) return true;
    return false;
}

static cbl_status select_in_row(cbl_border *b, cbl_tile *levels, int row, cbl_error *err)
{
    const int left = levels->window.col, right = left + levels->window.cols;
    float *line = cbl_tile_pixel(levels, row, left);
    if (!has_level(line, levels->window.cols)) return CBL_OK;
    row_runs own;
    CBL_TRY(get_row(&own, b, row, err));
    for (int col = left; col < right; col++) line[col - left] = CBL_ORDINARY_PIXEL;
    for (int i = first_run_from(&own, left); i < own.count && own.runs[i].start < right; i++) {
        run *r = &own.runs[i];
        if (r->level == CBL_MISSING_PIXEL) continue;
        if (r->state == UNDECIDED) CBL_TRY(decide(b, row, r, err));
        if (r->state != BORDER) continue;
        for (int col = CBL_MAX(r->start, left); col < CBL_MIN(r->end, right); col++)
            line[col - left] = r->level;
    }
    return CBL_OK;
}

cbl_status cbl_border_select(cbl_border *b, cbl_tile *levels, cbl_error *err)
{
    const cbl_window w = levels->window;
    if (!has_level(levels->values, cbl_window_pixels(w))) return CBL_OK;
    const int slots = b->ring ? b->ring->capacity + 1 : b->info->rows; /* a ring may have grown */
    if (b->bytes > b->max_bytes || b->slots != slots) cbl_border_forget(b);
    if (!b->rows) {
        b->slots = slots;
        if (!(b->rows = calloc(b->slots, sizeof *b->rows))) return cbl_out_of_memory(err);
    }
    if (w.cols == b->info->cols) CBL_TRY(list_rows(b, levels, err));
    for (int row = w.row; row < w.row + w.rows; row++) CBL_TRY(select_in_row(b, levels, row, err));
    return CBL_OK;
}

void cbl_border_forget(cbl_border *b)
{
    for (int i = 0; b->rows && i < b->slots; i++) free(b->rows[i].runs);
    free(b->rows);
    b->rows = NULL;
    b->bytes = 0;
}
