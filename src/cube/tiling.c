/* Full-width strips suit every file layout, so they come first. A strip is as tall as a modest amount of
 * memory allows, or as its margin demands, whichever is more; the budget caps both. Only when a strip would
 * be mostly margin are the columns split too. */
#include "cube/tiling.h"

#include <assert.h>
#include <math.h>

#include "base/numbers.h"
#include "base/progress.h"

enum {
    MODEST_BYTES = 32 << 20,
    ROWS_PER_MARGIN = 20, /* the two margins then add a tenth to the work */
    SMALLEST_SIDE = 8,
};
/* Of the budget; the rest is for the buffers of sources and sinks. */
static const double TILE_SHARE = 0.75;

typedef struct {
    cbl_tiling tiling; /* with `up` and `down` at least 1, and no output bands unless there is a sink */
    const cbl_cube_info *info;
    int rows, cols; /* of a core */
} plan;

static cbl_window largest_input(const plan *p, int rows, int cols)
{
    int margins = 2 * p->tiling.margin;
    return (cbl_window){0, 0, CBL_MIN(rows + margins, p->info->rows), CBL_MIN(cols + margins, p->info->cols)};
}

static cbl_window on_output_grid(const cbl_tiling *t, cbl_window core)
{
    return (cbl_window){core.row / t->down * t->up, core.col / t->down * t->up, core.rows / t->down * t->up,
                        core.cols / t->down * t->up};
}

static double bytes_needed(const plan *p, int rows, int cols)
{
    const cbl_tiling *t = &p->tiling;
    rows = CBL_MIN(rows, p->info->rows);
    cols = CBL_MIN(cols, p->info->cols);
    cbl_window in = largest_input(p, rows, cols);
    double in_pixel = (double)(p->info->bands * sizeof(float) + sizeof(bool) + t->pixel_bytes);
    double out_pixel = t->out_bands ? (double)(t->out_bands * sizeof(float) + sizeof(bool)) : 0;
    double scale = (double)t->up / t->down;
    return in_pixel * in.rows * in.cols + out_pixel * rows * cols * scale * scale +
           (double)t->column_bytes * in.cols + (double)t->fixed_bytes;
}

/* The most rows of a core, a strip or else a square, that take at most `bytes`. May be 0. */
static int rows_within(const plan *p, double bytes, bool strip)
{
    int step = p->tiling.down, low = 0, high = (strip ? p->info->rows : CBL_MAX_SIDE) / step;
    while (low < high) {
        int middle = high - (high - low) / 2, rows = middle * step;
        if (bytes_needed(p, rows, strip ? p->info->cols : rows) <= bytes)
            low = middle;
        else
            high = middle - 1;
    }
    return low * step;
}

/* The smallest multiple of `step` that covers `length` in as few pieces as `most` does. */
static int even_out(int length, int most, int step)
{
    size_t pieces = 1 + (length - 1) / CBL_MAX(most, step);
    return (int)cbl_round_up(cbl_divide_up(length, pieces), step);
}

static cbl_status choose_core(plan *p, const cbl_job *job, cbl_error *err)
{
    const cbl_cube_info *info = p->info;
    int step = p->tiling.down, margin = p->tiling.margin;
    if (job->tile) {
        int side = (int)cbl_round_up(job->tile, step);
        p->rows = CBL_MIN(side, info->rows);
        p->cols = CBL_MIN(side, info->cols);
        return cbl_require_memory(job, bytes_needed(p, side, side), "a tile of the size asked for", err);
    }

    double budget = TILE_SHARE * (double)job->ram;
    int rows = rows_within(p, budget, true), cols = info->cols;
    if (rows >= CBL_MIN(CBL_MAX(2 * margin, 1), info->rows)) {
        int modest = rows_within(p, bytes_needed(p, 0, cols) + MODEST_BYTES, true);
        int efficient = (int)cbl_round_up(CBL_MAX(ROWS_PER_MARGIN * margin, 1), step);
        rows = CBL_MIN(rows, CBL_MAX(modest, efficient));
    } else {
        int smallest = (int)cbl_round_up(SMALLEST_SIDE, step);
        CBL_TRY(cbl_require_memory(job, ceil(bytes_needed(p, smallest, smallest) / TILE_SHARE),
                                   "even the smallest tile", err));
        rows = cols = CBL_MAX(rows_within(p, budget, false), smallest);
    }
    p->rows = even_out(info->rows, rows, step);
    p->cols = even_out(info->cols, cols, step);
    return CBL_OK;
}

static cbl_status stream(const plan *p, const cbl_job *job, cbl_source *source, cbl_sink *sink,
                         cbl_pool *pool, cbl_error *err)
{
    const cbl_tiling *t = &p->tiling;
    cbl_tile in, out = {0};
    CBL_TRY(cbl_tile_alloc(&in, pool, largest_input(p, p->rows, p->cols), p->info->bands, err));
    cbl_window largest_output = on_output_grid(t, (cbl_window){0, 0, p->rows, p->cols});
    if (sink) CBL_TRY(cbl_tile_alloc(&out, pool, largest_output, t->out_bands, err));

    cbl_window whole = cbl_whole_window(p->info);
    cbl_task task = cbl_task_start(job, t->task ? t->task : "reading", 0);
    size_t done = 0;
    CBL_TRY(cbl_task_report(&task, 0, "", err));
    for (cbl_window core = {0}; cbl_window_next(&core, whole, p->rows, p->cols);) {
        in.window = cbl_window_grow(core, t->margin, whole);
        out.window = on_output_grid(t, core);
        CBL_TRY(cbl_source_read(source, &in, err));
        CBL_TRY(t->process(t->context, &in, core, sink ? &out : NULL, err));
        if (sink) CBL_TRY(sink->write(sink, &out, err));
        done += cbl_window_pixels(core);
        CBL_TRY(cbl_task_report(&task, (double)done / (double)cbl_window_pixels(whole), "", err));
    }
    return CBL_OK;
}

cbl_status cbl_run_tiles(const cbl_job *job, cbl_source *source, cbl_sink *sink, const cbl_tiling *tiling,
                         cbl_error *err)
{
    plan p = {.tiling = *tiling, .info = &source->info};
    p.tiling.up = CBL_MAX(tiling->up, 1);
    p.tiling.down = CBL_MAX(tiling->down, 1);
    if (!sink) p.tiling.out_bands = 0;
    assert(p.info->rows % p.tiling.down == 0 && p.info->cols % p.tiling.down == 0);
    CBL_TRY(choose_core(&p, job, err));

    cbl_pool pool = {0};
    cbl_status status = stream(&p, job, source, sink, &pool, err);
    cbl_pool_free(&pool);
    return status;
}
