#include "upscale/gaps.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"

enum { UNKNOWN = UINT8_MAX };

static void fill_value(const cbl_tile *tile, uint8_t *ring, int number, int row, int col, int band)
{
    size_t cols = tile->window.cols, bands = tile->bands;
    double sum = 0;
    int count = 0;
    for (int r = CBL_MAX(row - 1, 0); r <= CBL_MIN(row + 1, tile->window.rows - 1); r++)
        for (int c = CBL_MAX(col - 1, 0); c <= CBL_MIN(col + 1, tile->window.cols - 1); c++) {
            size_t i = (r * cols + c) * bands + band;
            if (ring[i] < number) sum += tile->values[i], count++;
        }
    if (count == 0) return;
    size_t i = (row * cols + col) * bands + band;
    tile->values[i] = (float)(sum / count);
    ring[i] = (uint8_t)number;
}

/* Even rows and then odd ones, so that no thread writes a row that another is reading. */
static void fill_ring(const cbl_tile *tile, uint8_t *ring, int number, int threads)
{
    for (int parity = 0; parity < 2; parity++) {
#pragma omp parallel for num_threads(threads) schedule(dynamic)
        for (int row = parity; row < tile->window.rows; row += 2) {
            const uint8_t *state = ring + (size_t)row * tile->window.cols * tile->bands;
            for (int col = 0; col < tile->window.cols; col++)
                for (int band = 0; band < tile->bands; band++)
                    if (*state++ == UNKNOWN) fill_value(tile, ring, number, row, col, band);
        }
    }
}

bool cbl_fill_gaps(cbl_tile *tile, uint8_t *ring, int rings, const double *fallback, int threads)
{
    size_t count = cbl_window_pixels(tile->window) * tile->bands;
    const float *values = tile->values;
    for (size_t i = 0; i < count; i++) ring[i] = isnan(values[i]) ? UNKNOWN : 0;
    if (!memchr(ring, UNKNOWN, count)) return false;
    for (int number = 1; number <= rings; number++) fill_ring(tile, ring, number, threads);
    for (size_t i = 0; i < count; i++)
        if (ring[i] == UNKNOWN) tile->values[i] = fallback ? (float)fallback[i % tile->bands] : 0;
    return true;
}

void cbl_restore_gaps(const cbl_tile *in, const uint8_t *ring, int scale, cbl_tile *out, int threads)
{
    cbl_window window = out->window;
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int row = window.row; row < window.row + window.rows; row++)
        for (int col = window.col; col < window.col + window.cols; col++) {
            const uint8_t *filled = ring + cbl_tile_index(in, row / scale, col / scale) * in->bands;
            float *values = cbl_tile_pixel(out, row, col);
            for (int band = 0; band < in->bands; band++)
                if (filled[band]) values[band] = NAN;
        }
}
