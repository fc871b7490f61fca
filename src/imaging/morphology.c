#include "imaging/morphology.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

/* One thread's images, each of the input's window. */
typedef struct {
    const cbl_tile *in;
    size_t rows, cols;
    float *mask, *marker, *work, *spare;
} planes;

static void lower_to(float *restrict x, const float *restrict y, size_t count)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++) x[i] = CBL_MIN(x[i], y[i]);
}

/* Erodes the mask by a disc, into the marker. The disc is taken as a stack of rows, from the narrowest on,
 * and `work` holds the minimum over a row of the present half-width. */
static void erode(const planes *p, int radius)
{
    const size_t cols = p->cols, pixels = p->rows * cols;
    memcpy(p->work, p->mask, pixels * sizeof(float));
    memcpy(p->marker, p->mask, pixels * sizeof(float));
    size_t half = 0;
    for (int down = (int)CBL_MIN((size_t)radius, p->rows - 1); down >= 0; down--) {
        while (half + 1 < cols && (half + 1) * (half + 1) <= (size_t)(radius * radius - down * down)) {
            half++;
            for (size_t at = 0; at < pixels; at += cols) {
                lower_to(p->work + at, p->mask + at + half, cols - half);
                lower_to(p->work + at + half, p->mask + at, cols - half);
            }
        }
        lower_to(p->marker, p->work + down * cols, pixels - down * cols);
        lower_to(p->marker + down * cols, p->work, pixels - down * cols);
    }
}

/* Makes one geodesic dilation of `from` into `to`. Returns false if nothing changed. */
static bool dilate_under_mask(const planes *p, float *restrict to, const float *restrict from)
{
    const size_t cols = p->cols;
    float *restrict column = p->spare + 1;
    int changes = 0;
    column[-1] = column[cols] = -INFINITY;
    for (size_t row = 0; row < p->rows; row++, from += cols, to += cols) {
        const float *above = row ? from - cols : from, *below = row + 1 < p->rows ? from + cols : from,
                    *mask = p->mask + row * cols;
#pragma omp simd
        for (size_t j = 0; j < cols; j++) {
            const float outer = CBL_MAX(above[j], below[j]);
            column[j] = CBL_MAX(outer, from[j]);
        }
#pragma omp simd reduction(| : changes)
        for (size_t j = 0; j < cols; j++) {
            const float outer = CBL_MAX(p->spare[j], column[j + 1]), highest = CBL_MAX(outer, column[j]);
            to[j] = CBL_MIN(highest, mask[j]);
            changes |= to[j] != from[j];
        }
    }
    return changes;
}

/* Returns the opening of `sign` times a band. */
static const float *open_band(const planes *p, int band, float sign, int radius, int steps)
{
    const cbl_tile *in = p->in;
    const size_t pixels = p->rows * p->cols;
    for (size_t i = 0; i < pixels; i++)
        p->mask[i] = in->valid[i] ? sign * in->values[i * in->bands + band] : INFINITY;
    if (!radius) return p->mask;
    erode(p, radius);
    for (size_t i = 0; i < pixels; i++)
        if (!in->valid[i]) p->marker[i] = p->mask[i] = -INFINITY;
    float *images[2] = {p->marker, p->work};
    int step = 0;
    while (step < steps && dilate_under_mask(p, images[1 - step % 2], images[step % 2])) step++;
    return images[step % 2];
}

cbl_status cbl_profile_apply(cbl_tile *out, const cbl_tile *in, cbl_profile profile, int threads,
                             cbl_error *err)
{
    const size_t pixels = cbl_window_pixels(in->window), scratch_size = 3 * pixels + in->window.cols + 2;
    float *scratch = malloc(threads * scratch_size * sizeof *scratch);
    if (!scratch) return cbl_out_of_memory(err);
    const int length = cbl_profile_length(profile);
    const cbl_window w = out->window;
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (int channel = 0; channel < out->bands; channel++) {
        float *own = scratch + omp_get_thread_num() * scratch_size;
        const planes p = {.in = in,
                          .rows = in->window.rows,
                          .cols = in->window.cols,
                          .mask = own,
                          .marker = own + pixels,
                          .work = own + 2 * pixels,
                          .spare = own + 3 * pixels};
        const int level = channel % length - profile.levels;
        const float sign = level < 0 ? -1 : 1;
        const float *opened =
            open_band(&p, channel / length, sign, abs(level) * profile.step, profile.geodesic);
        for (int row = w.row; row < w.row + w.rows; row++)
            for (int col = w.col; col < w.col + w.cols; col++)
                if (out->valid[cbl_tile_index(out, row, col)] && in->valid[cbl_tile_index(in, row, col)])
                    cbl_tile_pixel(out, row, col)[channel] = sign * opened[cbl_tile_index(in, row, col)];
    }
    free(scratch);
    return CBL_OK;
}
