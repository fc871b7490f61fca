#include "api/scan/activity.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "cube/sliding_tile.h"

/* The mean change over the good bands that both spectra have, or NaN. */
static double mean_change(const cbl_cube_info *info, const float *before, const float *after)
{
    double change = 0;
    if (!info->bad_bands) {
#pragma omp simd reduction(+ : change)
        for (int b = 0; b < info->bands; b++) change += (double)after[b] - before[b];
        if (!isnan(change)) return change / info->bands;
        change = 0;
    }
    int bands = 0;
    for (int b = 0; b < info->bands; b++) {
        const double step = (double)after[b] - before[b];
        if (!isnan(step) && !cbl_band_is_bad(info, b)) change += step, bands++;
    }
    return bands ? change / bands : NAN;
}

static double activity_between(const cbl_cube_info *info, const float *before, const float *after)
{
    double count = 0, sum = 0, squares = 0;
    for (int col = 0; col < info->cols; col++, before += info->bands, after += info->bands) {
        const double change = mean_change(info, before, after);
        if (!isnan(change)) count++, sum += change, squares += change * change;
    }
    /* A change that the whole line shares is flicker, unless the line is a single pixel. */
    return sqrt(count > 1 ? fmax(0, squares - sum * sum / count) / (count - 1) : squares);
}

/* Keeps what is known of the lines that `activity` had before, and returns how many of the new ones that
 * covers. */
static int move_to(cbl_activity *activity, cbl_window lines)
{
    const cbl_window from = {activity->lines.row, 0, activity->lines.rows, 1},
                     to = {lines.row, 0, lines.rows, 1};
    const bool follows = to.row >= from.row && to.row + to.rows >= from.row + from.rows;
    const cbl_window unknown = follows ? cbl_slide_rows(activity->of_lines, sizeof(double), from, to, 1) : to;
    activity->lines = lines;
    activity->of_lines[0] = 0;
    return CBL_MAX(unknown.row - lines.row, 1);
}

cbl_status cbl_activity_measure(cbl_activity *activity, cbl_pool *pool, cbl_source *source, cbl_window lines,
                                cbl_error *err)
{
    const int known = move_to(activity, lines);
    cbl_tile pair[2];
    for (int i = 0; i < 2; i++)
        CBL_TRY(cbl_tile_alloc(&pair[i], pool, (cbl_window){0, 0, 1, lines.cols}, source->info.bands, err));
    for (int i = known - 1; i < lines.rows; i++) {
        cbl_tile *line = &pair[i % 2];
        line->window.row = lines.row + i;
        CBL_TRY(source->read(source, line, err));
        if (i >= known)
            activity->of_lines[i] = activity_between(&source->info, pair[(i - 1) % 2].values, line->values);
    }
    double *sorted = cbl_pool_copy(pool, activity->of_lines, lines.rows, sizeof *sorted);
    if (!sorted) return cbl_out_of_memory(err);
    qsort(sorted, lines.rows, sizeof *sorted, cbl_compare_reals);
    activity->level = sorted[CBL_MAX(lines.rows - CBL_ACTIVE_LINES, lines.rows / 2)];
    return CBL_OK;
}

cbl_window cbl_activity_from_first(const cbl_activity *activity, double least)
{
    cbl_window rest = activity->lines;
    for (const double *line = activity->of_lines; rest.rows > 0 && !(*line > least); line++)
        rest.row++, rest.rows--;
    return rest;
}
