#include "imaging/resample.h"

#include <limits.h>
#include <math.h>
#include <omp.h>
#include <string.h>

#include "base/numbers.h"
#include "kernels/kernels.h"

/* Keys, "Cubic convolution interpolation for digital image processing", IEEE Trans. ASSP 29(6), 1981. */
static double cubic(double t)
{
    t = fabs(t);
    if (t <= 1) return (1.5 * t - 2.5) * t * t + 1;
    return t < 2 ? ((-0.5 * t + 2.5) * t - 4) * t + 2 : 0;
}

cbl_filter cbl_bicubic_enlarge(int scale)
{
    return cbl_bicubic_resize(scale, 1);
}

cbl_filter cbl_bicubic_resize(int up, int down)
{
    cbl_filter filter = {.up = up, .down = down, .first = -2, .taps = down + 4};
    for (int phase = 0; phase < up; phase++)
        for (int t = 0; t < filter.taps; t++)
            filter.weights[phase * filter.taps + t] =
                (float)cubic((phase + 0.5) * down / up - 0.5 - (filter.first + t));
    return filter;
}

cbl_filter cbl_bicubic_shrink(int scale)
{
    int reach = 3 * scale / 2;
    cbl_filter filter = {.up = 1, .down = scale, .first = -reach, .taps = scale + 2 * reach};
    for (int t = 0; t < filter.taps; t++)
        filter.weights[t] = (float)(cubic((t - (filter.taps - 1) / 2.0) / scale) / scale);
    return filter;
}

/* The block of `up` outputs that holds one of them. */
static int block_of(const cbl_filter *filter, int output)
{
    return (int)floor((double)output / filter->up);
}

cbl_filter cbl_filter_chain(const cbl_filter *enlarge, const cbl_filter *reduce)
{
    const int first = block_of(enlarge, reduce->first),
              last = block_of(enlarge, reduce->first + reduce->taps - 1);
    cbl_filter chain = {.up = 1,
                        .down = reduce->down / enlarge->up * enlarge->down,
                        .first = first * enlarge->down + enlarge->first,
                        .taps = (last - first) * enlarge->down + enlarge->taps};
    for (int t = 0; t < reduce->taps; t++) {
        const int block = block_of(enlarge, reduce->first + t),
                  phase = reduce->first + t - block * enlarge->up;
        for (int i = 0; i < enlarge->taps; i++)
            chain.weights[(block - first) * enlarge->down + i] +=
                reduce->weights[t] * enlarge->weights[phase * enlarge->taps + i];
    }
    return chain;
}

int cbl_filter_margin(const cbl_filter *filter)
{
    return CBL_MAX(-filter->first, filter->first + filter->taps - filter->down);
}

/* With up to so many values from one output's inputs to the next one's, a pixel fills too little of a vector.
 */
enum { MAX_PICKED_VALUES = 7 };

/* The taps of some outputs along one axis. Their indices count from the input `first`, and may lie beyond the
 * input's edges. With the pixels that those mirror, they are the `span` from there on. */
typedef struct {
    int count, taps;
    int32_t *index;
    float *weights;
    int first, span;
    int in_count; /* of the input's pixels */
} axis_taps;

/* For `count` outputs from `start` on, where the input holds `in_count` pixels from `in_start` on. */
static axis_taps taps_of(cbl_pool *pool, const cbl_filter *filter, int start, int count, int in_start,
                         int in_count)
{
    const int taps = filter->taps;
    int32_t *index = CBL_NEW(pool, int32_t, count, taps);
    float *weights = CBL_NEW(pool, float, count, taps);
    if (!index || !weights || count == 0) return (axis_taps){0};
    int lowest = INT_MAX, highest = INT_MIN, phase = start % filter->up,
        first = start / filter->up * filter->down + filter->first - in_start;
    for (size_t i = 0; i < (size_t)count * taps; i += taps) {
        for (int t = 0; t < taps; t++) {
            const int at = index[i + t] = first + t, mirrored = cbl_mirror(at, in_count);
            lowest = CBL_MIN(lowest, CBL_MIN(at, mirrored)),
            highest = CBL_MAX(highest, CBL_MAX(at, mirrored));
            weights[i + t] = filter->weights[phase * taps + t];
        }
        if (++phase == filter->up) phase = 0, first += filter->down;
    }
    for (size_t i = 0; i < (size_t)count * taps; i++) index[i] -= lowest;
    return (axis_taps){.count = count,
                       .taps = taps,
                       .index = index,
                       .weights = weights,
                       .first = lowest,
                       .span = highest + 1 - lowest,
                       .in_count = in_count};
}

/* The taps of `count` outputs from number `first` on. The caller says what they mix. */
static cbl_row_mix mix_of(const axis_taps *axis, int first, int count)
{
    return (cbl_row_mix){.count = count,
                         .taps = axis->taps,
                         .index = axis->index + (size_t)first * axis->taps,
                         .weights = axis->weights + (size_t)first * axis->taps};
}

/* Fills `line` with the span of `cols`, filtered down the columns for one row of the output. */
static void filter_down(float *line, cbl_row_mix mix, const axis_taps *cols, const cbl_tile *in)
{
    const size_t bands = in->bands;
    const int first = CBL_MAX(cols->first, 0), end = CBL_MIN(cols->first + cols->span, cols->in_count);
    mix.length = (end - first) * bands;
    mix.x_gap = (ptrdiff_t)(in->window.cols * bands - mix.length);
    mix.x = in->values + first * bands;
    mix.y = line + (first - cols->first) * bands;
    cbl_kernels_select()->mix_rows(&mix);
    for (int i = 0; i < cols->span - (end - first); i++) {
        const int col = cols->first + i + (cols->first + i < first ? 0 : end - first),
                  mirrored = cbl_mirror(col, cols->in_count);
        if (mirrored >= first && mirrored < end) /* otherwise no tap reads it */
            memcpy(line + (col - cols->first) * bands, line + (mirrored - cols->first) * bands,
                   bands * sizeof *line);
    }
}

/* Filters a line one phase at a time. A phase's taps apply at every input pixel, so that they run over one
 * long row, and its outputs are then picked from `scratch`. */
static void filter_by_phases(float *out, float *scratch, const float *line, const cbl_filter *filter,
                             const axis_taps *cols, size_t bands, bool adds)
{
    const bool picks = filter->up > 1 || filter->down > 1;
    for (int phase = 0; phase < CBL_MIN(filter->up, cols->count); phase++) {
        const size_t count = cbl_divide_up(cols->count - phase, filter->up);
        cbl_row_mix mix = mix_of(cols, phase, 1);
        mix.length = ((count - 1) * filter->down + 1) * bands;
        mix.x_gap = (ptrdiff_t)bands - (ptrdiff_t)mix.length;
        mix.x = line;
        mix.y = picks ? scratch : out;
        mix.accumulate = adds && !picks;
        cbl_kernels_select()->mix_rows(&mix);
        if (!picks) return;
        const size_t from_step = filter->down * bands, to_step = filter->up * bands;
        for (size_t b = 0; b < bands; b++) {
            float *to = out + phase * bands + b;
            for (size_t i = 0; i < count; i++, to += to_step)
                *to = adds ? *to + scratch[i * from_step + b] : scratch[i * from_step + b];
        }
    }
}

static void filter_by_pixels(float *out, const float *line, const axis_taps *cols, size_t bands, bool adds)
{
    cbl_row_mix mix = mix_of(cols, 0, cols->count);
    mix.length = bands;
    mix.x = line;
    mix.y = out;
    mix.accumulate = adds;
    cbl_kernels_select()->mix_rows(&mix);
}

static cbl_status resample(const cbl_job *job, const cbl_filter *vertical, const cbl_filter *horizontal,
                           const cbl_tile *in, cbl_tile *out, cbl_window to, bool adds, cbl_error *err)
{
    if (!cbl_window_pixels(to)) return CBL_OK;
    const cbl_window from = in->window;
    cbl_pool pool = {0};
    const axis_taps rows = taps_of(&pool, vertical, to.row, to.rows, from.row, from.rows),
                    cols = taps_of(&pool, horizontal, to.col, to.cols, from.col, from.cols);
    const bool keeps_grid = horizontal->up == 1 && horizontal->down == 1,
               picks = !keeps_grid && in->bands * horizontal->down <= MAX_PICKED_VALUES;
    const size_t line_length = (size_t)cols.span * in->bands, thread_length = (1 + picks) * line_length;
    float *lines = CBL_NEW(&pool, float, thread_length, job->threads);
    if (pool.failed) {
        cbl_pool_free(&pool);
        return cbl_out_of_memory(err);
    }
    for (size_t i = 0; i < (size_t)rows.count * rows.taps; i++)
        rows.index[i] = cbl_mirror(rows.first + rows.index[i], from.rows);

        /* Dynamic, because one thread may share its core with the reading and writing. */
#pragma omp parallel for num_threads(job->threads) schedule(dynamic)
    for (int row = 0; row < to.rows; row++) {
        float *line = lines + thread_length * omp_get_thread_num(),
              *result = cbl_tile_pixel(out, to.row + row, to.col);
        filter_down(line, mix_of(&rows, row, 1), &cols, in);
        if (keeps_grid || picks)
            filter_by_phases(result, line + line_length, line, horizontal, &cols, in->bands, adds);
        else
            filter_by_pixels(result, line, &cols, in->bands, adds);
    }
    cbl_pool_free(&pool);
    return CBL_OK;
}

cbl_status cbl_resample(const cbl_job *job, const cbl_filter *filter, const cbl_tile *in, cbl_tile *out,
                        cbl_error *err)
{
    return resample(job, filter, filter, in, out, out->window, false, err);
}

cbl_status cbl_resample_axes(const cbl_job *job, const cbl_filter *down, const cbl_filter *across,
                             const cbl_tile *in, cbl_tile *out, cbl_error *err)
{
    return resample(job, down, across, in, out, out->window, false, err);
}

cbl_status cbl_resample_part(const cbl_job *job, const cbl_filter *filter, const cbl_tile *in, cbl_tile *out,
                             cbl_window part, bool adds, cbl_error *err)
{
    return resample(job, filter, filter, in, out, part, adds, err);
}

cbl_status cbl_resample_add(const cbl_job *job, const cbl_filter *filter, const cbl_tile *in, cbl_tile *out,
                            cbl_error *err)
{
    return resample(job, filter, filter, in, out, out->window, true, err);
}
