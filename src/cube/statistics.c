#include "cube/statistics.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "cube/sampler.h"

enum {
    WINDOWS = 6 * 6,
    WINDOW_SIDE = 8,
    MAX_PIXELS = WINDOWS * WINDOW_SIDE * WINDOW_SIDE,
    SEARCH_VALUES = 1 << 19, /* read at a time, where the grid of windows has missed the data */
};

double cbl_spectrum_level(const float *spectrum, int bands)
{
    double sum = 0;
    for (int b = 0; b < bands; b++) sum += fabsf(spectrum[b]);
    return sum / bands;
}

static cbl_status add_window(cbl_cube_sample *s, cbl_source *cube, cbl_tile *tile, cbl_error *err)
{
    CBL_TRY(cbl_source_read(cube, tile, err));
    for (size_t p = 0; p < cbl_window_pixels(tile->window) && s->count < MAX_PIXELS; p++) {
        const float *spectrum = tile->values + p * tile->bands;
        double level = tile->valid[p] ? cbl_spectrum_level(spectrum, tile->bands) : 0;
        if (level == 0) continue;
        s->levels[s->count++] = level;
        for (int b = 0; b < tile->bands; b++) { /* Welford's update of the squares about the mean */
            double step = spectrum[b] - s->means[b];
            s->means[b] += step / (double)s->count;
            s->deviations[b] += step * (spectrum[b] - s->means[b]);
        }
    }
    return CBL_OK;
}

static cbl_status add_windows(cbl_cube_sample *s, cbl_source *cube, cbl_error *err)
{
    const cbl_cube_info *info = &cube->info;
    const int rows = CBL_MIN(WINDOW_SIDE, info->rows);
    const int wide = CBL_MIN(info->cols, CBL_MAX(WINDOW_SIDE, SEARCH_VALUES / rows / info->bands));
    cbl_tile tile;
    s->levels = CBL_NEW(&s->pool, double, MAX_PIXELS);
    s->means = CBL_NEW(&s->pool, double, info->bands);
    s->deviations = CBL_NEW(&s->pool, double, info->bands);
    CBL_TRY(cbl_tile_alloc(&tile, &s->pool, (cbl_window){0, 0, rows, wide}, info->bands, err));
    if (s->pool.failed) return cbl_out_of_memory(err);
    cbl_sampler sampler = {.order = CBL_SAMPLE_GRID,
                           .scene = cbl_whole_window(info),
                           .rows = WINDOW_SIDE,
                           .cols = WINDOW_SIDE,
                           .wanted = MAX_PIXELS,
                           .tries = WINDOWS,
                           .search_cols = wide};
    while (cbl_sampler_next(&sampler, &tile.window)) {
        const size_t before = s->count;
        CBL_TRY(add_window(s, cube, &tile, err));
        cbl_sampler_accept(&sampler, s->count - before);
    }
    return CBL_OK;
}

cbl_status cbl_sample_cube(cbl_cube_sample *sample, cbl_source *cube, cbl_error *err)
{
    CBL_TRY(add_windows(sample, cube, err));
    qsort(sample->levels, sample->count, sizeof *sample->levels, cbl_compare_reals);
    if (!sample->count) return CBL_OK;
    for (int b = 0; b < cube->info.bands; b++)
        sample->deviations[b] = sqrt(sample->deviations[b] / (double)sample->count);
    return CBL_OK;
}
