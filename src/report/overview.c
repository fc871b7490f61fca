#include "report/overview.h"

#include <float.h>
#include <math.h>

#include "base/numbers.h"
#include "cube/tiling.h"

enum {
    MAX_SIDE = 8192,
    MAX_SAMPLES = 1 << 16,
    MIN_PROGRESS_VALUES = 1 << 24, /* a pass over fewer values is too short for a progress bar */
};

static cbl_status write_tile(cbl_sink *sink, const cbl_tile *tile, cbl_error *err)
{
    (void)err;
    cbl_overview_add((cbl_overview *)sink, tile, tile->window);
    return CBL_OK;
}

cbl_status cbl_overview_start(cbl_overview *overview, cbl_page *page, cbl_window window, int channels,
                              cbl_error *err)
{
    int step = (int)cbl_divide_up(CBL_MAX(window.rows, window.cols), MAX_SIDE);
    while (cbl_divide_up(window.rows, step) * cbl_divide_up(window.cols, step) > page->max_cells) step++;
    size_t rows = cbl_divide_up(window.rows, step), cols = cbl_divide_up(window.cols, step);
    cbl_pool *pool = &page->pool;
    CBL_TRY(cbl_hold_memory(page->job, pool, (double)(rows * cols * (channels * sizeof(float) + sizeof(int))),
                            "the report", err));
    *overview = (cbl_overview){.sink = {.write = write_tile},
                               .window = window,
                               .step = step,
                               .rows = (int)rows,
                               .cols = (int)cols,
                               .channels = channels,
                               .values = CBL_NEW(pool, float, rows, cols, channels),
                               .counts = CBL_NEW(pool, int, rows, cols)};
    return overview->values && overview->counts ? CBL_OK : cbl_out_of_memory(err);
}

static bool is_central(int offset, int step, int length)
{
    return offset == CBL_MIN(offset / step * step + step / 2, length - 1);
}

void cbl_overview_add_pixel(cbl_overview *o, int row, int col, const float *values)
{
    if (o->holds_ids &&
        !(is_central(row, o->step, o->window.rows) && is_central(col, o->step, o->window.cols)))
        return;
    float mixed[3];
    if (o->colours ? !cbl_mix_colours(mixed, values, o->colours) : isnan(values[0])) return;
    size_t cell = (size_t)(row / o->step) * o->cols + col / o->step;
    float *means = o->values + cell * o->channels, count = (float)++o->counts[cell];
    if (o->colours) values = mixed;
    for (int c = 0; c < o->channels; c++)
        if (count == 1 || isnan(means[c]))
            means[c] = values[c];
        else if (!isnan(values[c]))
            means[c] += (values[c] - means[c]) / count;
}

void cbl_overview_add(cbl_overview *overview, const cbl_tile *tile, cbl_window part)
{
    cbl_window whole = overview->window, w = cbl_window_grow(part, 0, whole);
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++)
            cbl_overview_add_pixel(overview, row - whole.row, col - whole.col,
                                   cbl_tile_pixel(tile, row, col));
}

static cbl_status add_view_tile(void *context, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *err)
{
    (void)out, (void)err;
    for (int row = core.row; row < core.row + core.rows; row++)
        for (int col = core.col; col < core.col + core.cols; col++)
            cbl_overview_add_pixel(context, row, col, cbl_tile_pixel(in, row, col));
    return CBL_OK;
}

cbl_status cbl_overview_of_cube(cbl_overview *overview, cbl_page *page, cbl_source *cube, cbl_window window,
                                const cbl_colour_bands *colours, cbl_error *err)
{
    CBL_TRY(cbl_overview_start(overview, page, window, 3, err));
    overview->colours = colours;
    cbl_source *view;
    CBL_TRY(cbl_view_window(&view, cube, window, err));
    cbl_tiling tiling = {.task = "drawing", .process = add_view_tile, .context = overview};
    cbl_job job = *page->job;
    if (cbl_window_pixels(window) * cube->info.bands < MIN_PROGRESS_VALUES) job.listener.progress = NULL;
    cbl_status status = cbl_run_tiles(&job, view, NULL, &tiling, err);
    cbl_source_free(view);
    return status;
}

cbl_status cbl_overview_stretch(cbl_stretch *stretch, const cbl_overview *overview, cbl_error *err)
{
    size_t cells = (size_t)overview->rows * overview->cols, seen = 0, count = 0;
    size_t stride = cbl_divide_up(cells, MAX_SAMPLES);
    cbl_pool pool = {0};
    float *samples[3];
    for (int c = 0; c < 3; c++) samples[c] = CBL_NEW(&pool, float, cbl_divide_up(cells, stride));
    if (pool.failed) {
        cbl_pool_free(&pool);
        return cbl_out_of_memory(err);
    }
    for (size_t i = 0; i < cells; i++) {
        if (!overview->counts[i] || seen++ % stride) continue;
        for (int c = 0; c < 3; c++) samples[c][count] = overview->values[3 * i + c];
        count++;
    }
    *stretch = cbl_stretch_fit(samples, count, overview->colours->balanced);
    cbl_pool_free(&pool);
    return CBL_OK;
}

/* Sums the differences between diagonal neighbours. The square root lets many edges outweigh one glint, and
 * FLT_MIN lets flat data outweigh missing data. */
static double detail_of(const cbl_overview *o, cbl_window cells)
{
    double sum = 0;
    for (int row = cells.row; row < cells.row + cells.rows; row++)
        for (int col = cells.col; col < cells.col + cells.cols; col++) {
            size_t here = (size_t)row * o->cols + col;
            size_t next = (size_t)CBL_MIN(row + 1, o->rows - 1) * o->cols + CBL_MIN(col + 1, o->cols - 1);
            if (!o->counts[here] || !o->counts[next]) continue;
            for (int c = 0; c < o->channels; c++)
                sum += FLT_MIN +
                       sqrtf(fabsf(o->values[here * o->channels + c] - o->values[next * o->channels + c]));
        }
    return sum;
}

cbl_window cbl_overview_most_detailed(const cbl_overview *overview, int rows, int cols)
{
    const cbl_window whole = overview->window;
    const int step = overview->step;
    cbl_window best = {whole.row, whole.col, CBL_MIN(rows, whole.rows), CBL_MIN(cols, whole.cols)};
    cbl_window cells = {0, 0, CBL_MAX(best.rows / step, 1), CBL_MAX(best.cols / step, 1)};
    double max_detail = 0;
    for (cells.row = 0; cells.row + cells.rows <= overview->rows; cells.row += 1 + cells.rows / 4)
        for (cells.col = 0; cells.col + cells.cols <= overview->cols; cells.col += 1 + cells.cols / 4) {
            double detail = detail_of(overview, cells);
            if (detail <= max_detail) continue;
            max_detail = detail;
            best.row = whole.row + CBL_MIN(cells.row * step, whole.rows - best.rows);
            best.col = whole.col + CBL_MIN(cells.col * step, whole.cols - best.cols);
        }
    return best;
}
