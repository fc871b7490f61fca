#include "upscale/guide/repeats.h"

#include <string.h>

#include "base/numbers.h"
#include "imaging/warped_read.h"

enum {
    CHUNK_ROWS = 64,
    CHUNK_COLS = 256,
    MIN_RUNS = 12,
    MAX_UNREPEATED = 12, /* lines in a row; an enlargement by 1.1 or more has fewer */
    ENOUGH_RUNS = 2000,  /* of pixels, to tell their usual length */
};
static const double min_period = 1.08;
/* How far a run may start from the lattice, in pixels. Rounding alone gives a half. */
static const double max_departure = 0.75;
/* Blocks that are turned by up to 10 degrees leave this share of the runs at their full length. */
static const double usual_share = 0.7;

/* The rows, or the columns. */
typedef struct {
    int length;
    bool *differs;         /* for each line, from the one before it */
    double origin, period; /* true line k starts at origin + k period */
    int count, *lines;     /* the true lines, and a line of the image that shows each */
    double runs[CBL_MAX_FOOTPRINT + 1], run_count; /* of equal pixels along this axis, by their length */
} axis;

typedef struct {
    cbl_source base;
    cbl_source *image;
    axis rows, cols;
} true_view;

typedef struct {
    cbl_source base;
    true_view reduced;
    cbl_warp warp;
    cbl_warped_image warped;
} smooth_view;

static bool pixels_differ(const float *a, const float *b, int bands)
{
    for (int i = 0; i < bands; i++)
        if (a[i] != b[i] && !(isnan(a[i]) && isnan(b[i]))) return true;
    return false;
}

static void mark_differences(true_view *view, const cbl_tile *chunk)
{
    const cbl_window w = chunk->window;
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++) {
            const float *pixel = cbl_tile_pixel(chunk, row, col);
            if (row > w.row && !view->rows.differs[row])
                view->rows.differs[row] =
                    pixels_differ(pixel, cbl_tile_pixel(chunk, row - 1, col), chunk->bands);
            if (col > w.col && !view->cols.differs[col])
                view->cols.differs[col] = pixels_differ(pixel, pixel - chunk->bands, chunk->bands);
        }
}

/* Counts the runs that start and end within `count` pixels, which are `stride` values apart. */
static void count_runs(axis *a, const float *pixel, int count, int stride, int bands)
{
    for (int i = 1, start = 0; i < count; i++, pixel += stride) {
        if (!pixels_differ(pixel, pixel + stride, bands)) continue;
        if (start && i - start <= CBL_MAX_FOOTPRINT) a->runs[i - start]++;
        a->run_count += start > 0;
        start = i;
    }
}

/* The mean length of the runs, if most have one of two lengths above 1. Otherwise it is 1. */
static double usual_run(const axis *a)
{
    for (int length = 2; length < CBL_MAX_FOOTPRINT && a->run_count >= ENOUGH_RUNS; length++) {
        const double both = a->runs[length] + a->runs[length + 1];
        if (both >= usual_share * a->run_count) return length + a->runs[length + 1] / both;
    }
    return 1;
}

static bool rules_out_repeats(const axis *a, int first, int count)
{
    int unrepeated = 0;
    for (int i = first; i < first + count && unrepeated <= MAX_UNREPEATED; i++)
        unrepeated = a->differs[i] ? unrepeated + 1 : 0;
    return unrepeated > MAX_UNREPEATED;
}

/* For an ordinary image, this stops at the first chunk that has detail. */
static cbl_status compare_lines(true_view *view, cbl_pool *scratch, cbl_error *err)
{
    const cbl_window whole = cbl_whole_window(&view->image->info);
    cbl_tile chunk;
    CBL_TRY(cbl_tile_alloc(&chunk, scratch, (cbl_window){0, 0, CHUNK_ROWS + 2, CHUNK_COLS + 2},
                           view->image->info.bands, err));
    bool rows_are_true = false, cols_are_true = false;
    for (cbl_window w = {0}; cbl_window_next(&w, whole, CHUNK_ROWS, CHUNK_COLS);) {
        chunk.window = cbl_window_grow(w, 1, whole);
        CBL_TRY(view->image->read(view->image, &chunk, err));
        mark_differences(view, &chunk);
        const int bands = chunk.bands, line = chunk.window.cols * bands;
        for (int row = 0; row < chunk.window.rows; row++)
            count_runs(&view->cols, chunk.values + row * line, chunk.window.cols, bands, bands);
        for (int col = 0; col < chunk.window.cols; col++)
            count_runs(&view->rows, chunk.values + col * bands, chunk.window.rows, line, bands);
        rows_are_true |= rules_out_repeats(&view->rows, w.row, w.rows);
        cols_are_true |= rules_out_repeats(&view->cols, w.col, w.cols);
        if (rows_are_true && cols_are_true && fmin(view->rows.run_count, view->cols.run_count) >= ENOUGH_RUNS)
            break;
    }
    return CBL_OK;
}

/* The mean length of the runs that are about the shortest. A longer run lies where the scene is flat. */
static double guess_period(const int *starts, int count)
{
    int shortest = CBL_MAX_SIDE, runs = 0;
    double sum = 0;
    for (int i = 1; i < count; i++) shortest = CBL_MIN(shortest, starts[i] - starts[i - 1]);
    for (int i = 1; i < count; i++)
        if (starts[i] - starts[i - 1] <= shortest + 1) sum += starts[i] - starts[i - 1], runs++;
    return sum / runs;
}

/* Numbers the runs by their true lines, and fits the lattice by least squares. False if they do not lie on
 * it. */
static bool fit_lattice(axis *a, int *numbers, const int *starts, int count)
{
    const double guess = guess_period(starts, count);
    double mean_number = 0, mean_start = 0, products = 0, squares = 0;
    for (int i = 0; i < count; i++) {
        const int run = i ? starts[i] - starts[i - 1] : 0;
        numbers[i] = i ? numbers[i - 1] + (run <= ceil(guess) ? 1 : (int)lround(run / guess)) : 0;
        mean_number += numbers[i], mean_start += starts[i];
    }
    mean_number /= count, mean_start /= count;
    for (int i = 0; i < count; i++) {
        products += (numbers[i] - mean_number) * (starts[i] - mean_start);
        squares += pow(numbers[i] - mean_number, 2);
    }
    a->period = products / squares;
    a->origin = mean_start - a->period * mean_number;
    for (int i = 0; i < count; i++)
        if (fabs(a->origin + a->period * numbers[i] - starts[i]) > max_departure) return false;

    const int before = (int)fmax(ceil((a->origin - 0.5) / a->period), 1);
    a->origin -= before * a->period;
    for (int i = 0; i < count; i++) numbers[i] += before;
    a->count = (int)fmax(ceil((a->length - 0.5 - a->origin) / a->period), numbers[count - 1] + 1);
    return true;
}

static cbl_status find_true_lines(axis *a, double max_period, cbl_pool *pool, cbl_pool *scratch,
                                  cbl_error *err)
{
    int *starts = CBL_NEW(scratch, int, a->length), *numbers = CBL_NEW(scratch, int, a->length), count = 0;
    if (scratch->failed) return cbl_out_of_memory(err);
    for (int i = 0; i < a->length; i++)
        if (a->differs[i]) starts[count++] = i;
    if (count < MIN_RUNS || rules_out_repeats(a, 0, a->length) || !fit_lattice(a, numbers, starts, count) ||
        a->period < min_period || a->period > max_period) {
        a->origin = 0, a->period = 1, a->count = a->length;
        return CBL_OK;
    }
    if (!(a->lines = CBL_NEW(pool, int, a->count))) return cbl_out_of_memory(err);
    for (int k = 0, next = 0; k < a->count; k++) {
        if (next < count && numbers[next] == k) next++;
        const int first = next ? starts[next - 1] : 0, end = next < count ? starts[next] : a->length;
        a->lines[k] = (int)fmin(fmax(a->origin + (k + 0.5) * a->period, first), end - 1);
    }
    return CBL_OK;
}

static cbl_status find_true_grid(true_view *view, double max_period, cbl_pool *pool, cbl_pool *scratch,
                                 cbl_error *err)
{
    const cbl_cube_info *info = &view->image->info;
    view->rows = (axis){.length = info->rows, .differs = CBL_NEW(scratch, bool, info->rows)};
    view->cols = (axis){.length = info->cols, .differs = CBL_NEW(scratch, bool, info->cols)};
    if (scratch->failed) return cbl_out_of_memory(err);
    CBL_TRY(compare_lines(view, scratch, err));
    CBL_TRY(find_true_lines(&view->rows, max_period, pool, scratch, err));
    CBL_TRY(find_true_lines(&view->cols, max_period, pool, scratch, err));
    view->base.info = (cbl_cube_info){view->rows.count, view->cols.count, .bands = info->bands};
    return CBL_OK;
}

static int line_of(const axis *a, int k)
{
    return a->lines ? a->lines[k] : k;
}

static cbl_status pick_pixels(const true_view *view, cbl_tile *tile, cbl_pool *scratch, cbl_error *err)
{
    const cbl_window w = tile->window;
    const int left = line_of(&view->cols, w.col), right = line_of(&view->cols, w.col + w.cols - 1);
    cbl_tile line;
    CBL_TRY(cbl_tile_alloc(&line, scratch, (cbl_window){0, left, 1, right - left + 1}, tile->bands, err));
    for (int row = w.row; row < w.row + w.rows; row++) {
        line.window.row = line_of(&view->rows, row);
        CBL_TRY(view->image->read(view->image, &line, err));
        for (int col = w.col; col < w.col + w.cols; col++)
            memcpy(cbl_tile_pixel(tile, row, col),
                   cbl_tile_pixel(&line, line.window.row, line_of(&view->cols, col)),
                   tile->bands * sizeof *tile->values);
    }
    return CBL_OK;
}

static cbl_status read_true(cbl_source *source, cbl_tile *tile, cbl_error *err)
{
    cbl_pool scratch = {0};
    const cbl_status status = pick_pixels((const true_view *)source, tile, &scratch, err);
    cbl_pool_free(&scratch);
    return status;
}

static cbl_status read_smooth(cbl_source *source, cbl_tile *tile, cbl_error *err)
{
    return cbl_read_warped(&((smooth_view *)source)->warped, tile, err);
}

cbl_status cbl_view_without_repeats(cbl_source **view, cbl_point *period, cbl_source *image,
                                    double max_period, int threads, cbl_error *err)
{
    smooth_view *self = cbl_source_new(sizeof *self, image->name);
    if (!self) return cbl_out_of_memory(err);
    *view = &self->base;
    self->reduced = (true_view){.base = {.name = image->name, .read = read_true}, .image = image};
    cbl_pool scratch = {0};
    const cbl_status status = find_true_grid(&self->reduced, max_period, &self->base.pool, &scratch, err);
    cbl_pool_free(&scratch);
    if (status) return status;
    const axis *rows = &self->reduced.rows, *cols = &self->reduced.cols;
    self->base.info = image->info;
    self->base.read = read_smooth;
    self->warp.affine = cbl_affine_through(cbl_affine_scaling(1 / cols->period, 1 / rows->period),
                                           (cbl_point){cols->origin, rows->origin}, (cbl_point){0, 0});
    self->warped = (cbl_warped_image){.source = &self->reduced.base,
                                      .warp = &self->warp,
                                      .step = 1,
                                      .reduction = 1,
                                      .footprint = {1, 1},
                                      .threads = threads};
    *period = (cbl_point){cols->period, rows->period};
    if (rows->lines || cols->lines) return CBL_OK;

    const cbl_point run = {usual_run(cols), usual_run(rows)};
    if (fmin(run.x, run.y) > 1 && fmax(run.x, run.y) <= max_period) {
        self->warped.source = image;
        self->warped.footprint = *period = run;
        return CBL_OK;
    }
    cbl_source_free(*view);
    *view = NULL;
    return CBL_OK;
}
