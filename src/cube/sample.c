#include "cube/sample.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"

enum {
    PROBES = 6,     /* windows each way */
    PROBE_SIDE = 8, /* pixels */
    MAX_SAMPLES = PROBES * PROBES * PROBE_SIDE * PROBE_SIDE,
    SCANNED_VALUES = 1 << 19,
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
    for (size_t p = 0; p < cbl_window_pixels(tile->window) && s->count < MAX_SAMPLES; p++) {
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

/* Where window `i` starts, in the middle of its share of `length`. */
static int probe_start(int i, int length, int side)
{
    return (length - side) * (2 * i + 1) / (2 * PROBES);
}

/* Takes a grid of small windows; where those all miss the data, as under a sparse mask, the first pixels that
 * have any. */
static cbl_status add_windows(cbl_cube_sample *s, cbl_source *cube, cbl_error *err)
{
    const cbl_cube_info *info = &cube->info;
    const int rows = CBL_MIN(PROBE_SIDE, info->rows), cols = CBL_MIN(PROBE_SIDE, info->cols);
    const int wide = CBL_MIN(info->cols, CBL_MAX(cols, SCANNED_VALUES / rows / info->bands));
    cbl_tile tile;
    s->levels = CBL_NEW(&s->pool, double, MAX_SAMPLES);
    s->means = CBL_NEW(&s->pool, double, info->bands);
    s->deviations = CBL_NEW(&s->pool, double, info->bands);
    CBL_TRY(cbl_tile_alloc(&tile, &s->pool, (cbl_window){0, 0, rows, wide}, info->bands, err));
    if (s->pool.failed) return cbl_out_of_memory(err);
    for (int i = 0; i < PROBES * PROBES; i++) {
        tile.window = (cbl_window){probe_start(i / PROBES, info->rows, rows),
                                   probe_start(i % PROBES, info->cols, cols), rows, cols};
        CBL_TRY(add_window(s, cube, &tile, err));
    }
    if (s->count) return CBL_OK;
    tile.window = (cbl_window){0};
    while (s->count < MAX_SAMPLES && cbl_window_next(&tile.window, cbl_whole_window(info), rows, wide))
        CBL_TRY(add_window(s, cube, &tile, err));
    return CBL_OK;
}

cbl_status cbl_sample_cube(cbl_cube_sample *sample, cbl_source *cube, cbl_error *err)
{
    CBL_TRY(add_windows(sample, cube, err));
    qsort(sample->levels, sample->count, sizeof *sample->levels, cbl_compare_reals);
    for (int b = 0; b < cube->info.bands && sample->count; b++)
        sample->deviations[b] = sqrt(sample->deviations[b] / (double)sample->count);
    return CBL_OK;
}
