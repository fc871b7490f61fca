/* Sums run down the columns, and then along the row. Each is taken afresh: a running sum would carry the
 * rounding of one huge value to pixels far from it. */
#include "imaging/box.h"

#include <omp.h>
#include <string.h>

static void add(float *restrict sum, const float *restrict x, size_t count)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++) sum[i] += x[i];
}

/* `sums` and `counts` are scratch space for one row of `in`. */
static void mean_row(const cbl_tile *out, const cbl_tile *in, int row, int radius, float *sums, int *counts)
{
    const size_t bands = in->bands;
    const cbl_window strip =
        cbl_window_grow((cbl_window){row, out->window.col, 1, out->window.cols}, radius, in->window);
    memset(sums, 0, strip.cols * bands * sizeof *sums);
    memset(counts, 0, strip.cols * sizeof *counts);
    for (int i = strip.row; i < strip.row + strip.rows; i++) {
        add(sums, cbl_tile_pixel(in, i, strip.col), strip.cols * bands);
        const bool *valid = in->valid + cbl_tile_index(in, i, strip.col);
        for (int j = 0; j < strip.cols; j++) counts[j] += valid[j];
    }
    for (int col = out->window.col; col < out->window.col + out->window.cols; col++) {
        if (!out->valid[cbl_tile_index(out, row, col)]) continue;
        const cbl_window box = cbl_window_grow((cbl_window){row, col, 1, 1}, radius, strip);
        float *mean = memset(cbl_tile_pixel(out, row, col), 0, bands * sizeof *mean);
        int count = 0;
        for (int j = box.col - strip.col; j < box.col - strip.col + box.cols; j++) {
            add(mean, sums + j * bands, bands);
            count += counts[j];
        }
        const float share = count ? 1 / (float)count : 0;
        for (size_t b = 0; b < bands; b++) mean[b] *= share;
    }
}

cbl_status cbl_box_mean(cbl_tile *out, const cbl_tile *in, int radius, int threads, cbl_error *err)
{
    const size_t cols = in->window.cols, length = cols * in->bands;
    cbl_pool pool = {0};
    float *sums = CBL_NEW(&pool, float, threads, length);
    int *counts = CBL_NEW(&pool, int, threads, cols);
    const cbl_status status = pool.failed ? cbl_out_of_memory(err) : CBL_OK;
    const int rows = status ? 0 : out->window.rows;
#pragma omp parallel for num_threads(threads)
    for (int i = 0; i < rows; i++)
        mean_row(out, in, out->window.row + i, radius, sums + omp_get_thread_num() * length,
                 counts + omp_get_thread_num() * cols);
    cbl_pool_free(&pool);
    return status;
}
