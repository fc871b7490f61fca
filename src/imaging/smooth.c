#include "imaging/smooth.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"

enum { MAX_REACH = 15 };

static void add_scaled(float *restrict to, const float *restrict from, float weight, size_t count)
{
    for (size_t i = 0; i < count; i++) to[i] += weight * from[i];
}

/* Copies the complete pixels, each followed by a 1. The others stay 0. */
static void copy_present(float *to, const cbl_tile *in)
{
    const int bands = in->bands;
    const float *from = in->values;
    for (size_t p = 0; p < cbl_window_pixels(in->window); p++, from += bands, to += bands + 1) {
        bool is_missing = false;
        for (int b = 0; b < bands; b++) is_missing |= isnan(from[b]);
        if (is_missing) continue;
        memcpy(to, from, bands * sizeof *to);
        to[bands] = 1;
    }
}

cbl_status cbl_smooth(cbl_tile *out, cbl_pool *pool, const cbl_tile *in, double sigma, cbl_error *err)
{
    const int rows = in->window.rows, cols = in->window.cols, bands = in->bands;
    const int reach = (int)fmin(ceil(3 * sigma), MAX_REACH);
    float weights[2 * MAX_REACH + 1] = {0}, total = 0;
    for (int t = -reach; t <= reach; t++) total += weights[reach + t] = (float)exp(-0.5 * pow(t / sigma, 2));
    for (int t = 0; t <= 2 * reach; t++) weights[t] /= total;

    CBL_TRY(cbl_tile_alloc(out, pool, in->window, bands, err));
    const size_t pixel = (size_t)bands + 1, line = cols * pixel;
    cbl_pool scratch = {0};
    float *masked = CBL_NEW(&scratch, float, rows, line), *sums = CBL_NEW(&scratch, float, line);
    float *padded = CBL_NEW(&scratch, float, cols + 2 * reach, pixel);
    const bool failed = scratch.failed;
    if (!failed) copy_present(masked, in);
    for (int row = 0; row < rows && !failed; row++) {
        memset(padded + reach * pixel, 0, line * sizeof *padded);
        memset(sums, 0, line * sizeof *sums);
        for (int r = CBL_MAX(row - reach, 0); r <= CBL_MIN(row + reach, rows - 1); r++)
            add_scaled(padded + reach * pixel, masked + r * line, weights[reach + r - row], line);
        for (int t = 0; t <= 2 * reach; t++) add_scaled(sums, padded + t * pixel, weights[t], line);
        for (int col = 0; col < cols; col++) {
            const float *sum = sums + col * pixel, gain = sum[bands] > 0 ? 1 / sum[bands] : NAN;
            const size_t p = (size_t)row * cols + col;
            for (int b = 0; b < bands; b++) out->values[p * bands + b] = gain * sum[b];
            out->valid[p] = sum[bands] >= 0.75F;
        }
    }
    cbl_pool_free(&scratch);
    return failed ? cbl_out_of_memory(err) : CBL_OK;
}
