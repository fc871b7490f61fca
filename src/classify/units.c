#include "classify/units.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"

enum {
    PROBES = 6,     /* windows each way */
    PROBE_SIDE = 8, /* pixels */
    FAR = 5, /* times brighter or darker: more than light and season explain, less than a change of units */
};

static double level_of(const float *spectrum, int bands)
{
    double sum = 0;
    for (int b = 0; b < bands; b++) sum += fabsf(spectrum[b]);
    return sum / bands;
}

static void widen(cbl_levels *levels, double level)
{
    if (level == 0) return;
    levels->low = levels->high > 0 ? fmin(levels->low, level) : level;
    levels->high = fmax(levels->high, level);
}

void cbl_levels_include(cbl_levels *levels, const float *spectrum, int bands)
{
    widen(levels, level_of(spectrum, bands));
}

static int compare_reals(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

/* Where window `i` starts, in the middle of its share of `length`. */
static int probe_start(int i, int length, int side)
{
    return (length - side) * (2 * i + 1) / (2 * PROBES);
}

/* The 1st and 99th percentiles of the levels in a grid of small windows; zeros where they hold no data. */
static cbl_status probe(cbl_levels *levels, cbl_source *cube, cbl_error *err)
{
    const cbl_cube_info *info = &cube->info;
    double found[PROBES * PROBES * PROBE_SIDE * PROBE_SIDE];
    size_t count = 0;
    cbl_pool pool = {0};
    cbl_tile tile;
    cbl_window size = {0, 0, CBL_MIN(PROBE_SIDE, info->rows), CBL_MIN(PROBE_SIDE, info->cols)};
    cbl_status status = cbl_tile_alloc(&tile, &pool, size, info->bands, err);
    for (int i = 0; i < PROBES * PROBES && !status; i++) {
        tile.window.row = probe_start(i / PROBES, info->rows, size.rows);
        tile.window.col = probe_start(i % PROBES, info->cols, size.cols);
        status = cbl_source_read(cube, &tile, err);
        for (size_t p = 0; p < cbl_window_pixels(size) && !status; p++) {
            double level = tile.valid[p] ? level_of(tile.values + p * tile.bands, tile.bands) : 0;
            if (level > 0) found[count++] = level;
        }
    }
    cbl_pool_free(&pool);
    qsort(found, count, sizeof *found, compare_reals);
    *levels = count ? (cbl_levels){found[count / 100], found[count - 1 - count / 100]} : (cbl_levels){0};
    return status;
}

cbl_status cbl_units_store(cbl_model *model, cbl_source *cube, cbl_levels labelled, cbl_error *err)
{
    cbl_levels levels;
    CBL_TRY(probe(&levels, cube, err));
    widen(&levels, labelled.low);
    widen(&levels, labelled.high);
    double *stored = cbl_archive_add(&model->state, "features.levels", CBL_F64, 1, (int[]){2});
    if (!stored) return cbl_out_of_memory(err);
    stored[0] = levels.low;
    stored[1] = levels.high;
    return CBL_OK;
}

cbl_status cbl_units_load(cbl_levels *levels, const cbl_model *model, cbl_error *err)
{
    const void *stored;
    CBL_TRY(cbl_archive_get(&model->state, "features.levels", CBL_F64, 1, (int[]){2}, &stored, err));
    *levels = (cbl_levels){((const double *)stored)[0], ((const double *)stored)[1]};
    return CBL_OK;
}

cbl_status cbl_units_check(cbl_levels trained, const cbl_model *model, cbl_source *cube, cbl_error *err)
{
    cbl_levels seen;
    CBL_TRY(probe(&seen, cube, err));
    if (seen.high == 0 || (seen.high * FAR >= trained.low && seen.low <= trained.high * FAR)) return CBL_OK;
    return cbl_fail(err, CBL_ERR_INPUT,
                    "%s seems to be in other units than %s: its pixels average %.4g to %.4g, against %.4g to "
                    "%.4g in training; rescale the cube, or train on one in its units",
                    cube->name, model->name, seen.low, seen.high, trained.low, trained.high);
}
