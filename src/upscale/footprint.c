#include "upscale/footprint.h"

#include "base/numbers.h"

enum { BLOCK_VALUES = 1 << 16, MIN_BLOCK_COLS = 8 };

/* One of the two sweeps of Rosenfeld and Pfaltz's distance transform (1966). It starts at `first`, and goes
 * on by `step`, which is 1 or -1. */
static void sweep(uint8_t *first, ptrdiff_t step, int rows, int cols)
{
    uint8_t *here = first;
    for (int row = 0; row < rows; row++)
        for (int col = 0; col < cols; col++, here += step) {
            if (!*here) continue;
            int nearest = col ? here[-step] : UINT8_MAX;
            for (int across = col ? -1 : 0; row && across <= (col < cols - 1); across++)
                nearest = CBL_MIN(nearest, here[(across - cols) * step]);
            *here = (uint8_t)CBL_MIN(*here, nearest + 1);
        }
}

void cbl_footprint_spread(cbl_footprint *footprint)
{
    const cbl_window w = footprint->window;
    sweep(footprint->distances, 1, w.rows, w.cols);
    sweep(footprint->distances + cbl_window_pixels(w) - 1, -1, w.rows, w.cols);
}

cbl_status cbl_footprint_find(cbl_footprint *footprint, cbl_pool *pool, const cbl_tile *tile, int threads,
                              cbl_error *err)
{
    const size_t pixels = cbl_window_pixels(tile->window);
    uint8_t *distances = CBL_NEW(pool, uint8_t, pixels);
    if (!distances) return cbl_out_of_memory(err);
    size_t empty = 0;
#pragma omp parallel for num_threads(threads) schedule(static) reduction(+ : empty)
    for (size_t p = 0; p < pixels; p++)
        if (cbl_all_missing(tile->values + p * tile->bands, tile->bands)) distances[p] = UINT8_MAX, empty++;
    *footprint = (cbl_footprint){tile->window, empty ? distances : NULL};
    if (empty) cbl_footprint_spread(footprint);
    return CBL_OK;
}

bool cbl_footprint_next_run(const cbl_footprint *footprint, cbl_window *run, int end)
{
    int col = run->col + run->cols;
    while (col < end && cbl_footprint_distance(footprint, run->row, col)) col++;
    run->col = col;
    while (col < end && !cbl_footprint_distance(footprint, run->row, col)) col++;
    run->cols = col - run->col;
    return run->cols > 0;
}

cbl_window cbl_footprint_bounds(const cbl_footprint *footprint, cbl_window w, int reach)
{
    if (!footprint->distances) return w;
    int top = w.row + w.rows, left = w.col + w.cols, bottom = w.row, right = w.col;
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++) {
            if (cbl_footprint_distance(footprint, row, col) > reach) continue;
            top = CBL_MIN(top, row), bottom = row + 1;
            left = CBL_MIN(left, col), right = CBL_MAX(right, col + 1);
        }
    return top < bottom ? (cbl_window){top, left, bottom - top, right - left} : (cbl_window){0};
}

cbl_status cbl_footprint_visit(const cbl_footprint *footprint, const cbl_job *job, const cbl_block_work *work,
                               cbl_error *err)
{
    const cbl_window w = work->window;
    const int down = (int)cbl_divide_up(w.rows, work->rows), across = (int)cbl_divide_up(w.cols, work->cols);
    cbl_job alone = *job;
    alone.threads = 1;
    cbl_status status = CBL_OK;
    /* Dynamic, because blocks differ, and one thread may share its core with the reading and writing. */
#pragma omp parallel for num_threads(job->threads) schedule(dynamic)
    for (int i = 0; i < down * across; i++) {
        const cbl_window whole = {w.row + i % down * work->rows, w.col + i / down * work->cols, work->rows,
                                  work->cols},
                         block = cbl_footprint_bounds(footprint, cbl_window_grow(whole, 0, w), work->reach);
        cbl_error failure;
        const cbl_status result = block.rows ? work->work(work->context, &alone, block, &failure) : CBL_OK;
        if (!result) continue;
#pragma omp critical(cbl_footprint)
        {
            status = result;
            if (err) *err = failure;
        }
    }
    return status;
}

int cbl_block_cols(size_t column_values)
{
    return (int)CBL_MAX(BLOCK_VALUES / column_values, MIN_BLOCK_COLS);
}
