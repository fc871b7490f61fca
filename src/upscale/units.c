#include "upscale/units.h"

#include <float.h>
#include <math.h>

#include "base/numbers.h"

/* A deviation within this factor of 1 is safe, even in fourth powers. */
static const double max_factor = 0x1p24;
/* An offset of this many deviations costs 8 of the 24 bits. */
static const double max_offset = 256;
/* A bad band is only interpolated, which is safe up to here. */
static const double max_bad_value = 0x1p100;

static double gain_for(double size)
{
    return size > 0 ? ldexp(1, -ilogb(size)) : 1;
}

cbl_status cbl_units_choose(cbl_units *units, cbl_pool *pool, const cbl_cube_info *info,
                            const cbl_cube_statistics *statistics, cbl_error *err)
{
    const double deviation = statistics->deviation, gain = gain_for(deviation);
    double *offsets = CBL_NEW(pool, double, info->bands), *gains = CBL_NEW(pool, double, info->bands);
    if (pool->failed) return cbl_out_of_memory(err);
    bool is_extreme = gain > max_factor || gain < 1 / max_factor;
    for (int b = 0; b < info->bands; b++) {
        const double mean = statistics->mean[b], largest = fabs(mean) + sqrt(fmax(0, statistics->squares[b]));
        if (cbl_band_is_bad(info, b)) {
            gains[b] = gain_for(largest);
            is_extreme |= largest > max_bad_value;
            continue;
        }
        gains[b] = gain;
        offsets[b] = fabs(mean) > max_offset * deviation ? (float)mean : 0;
        is_extreme |= offsets[b] != 0;
    }
    *units = is_extreme ? (cbl_units){offsets, gains, gain} : (cbl_units){.gain = 1};
    return CBL_OK;
}

void cbl_units_convert(const cbl_units *units, cbl_tile *tile)
{
    if (!units->gains) return;
    for (size_t p = 0; p < cbl_window_pixels(tile->window); p++) {
        float *x = tile->values + p * tile->bands;
        for (int b = 0; b < tile->bands; b++) x[b] = cbl_units_value(units, b, x[b]);
    }
}

bool cbl_units_restore(const cbl_units *units, cbl_tile *tile, int threads)
{
    if (!units->gains) return true;
    int failures = 0;
#pragma omp parallel for num_threads(threads) schedule(static) reduction(| : failures)
    for (size_t p = 0; p < cbl_window_pixels(tile->window); p++) {
        float *z = tile->values + p * tile->bands;
        for (int b = 0; b < tile->bands; b++) {
            failures |= !isfinite(z[b]);
            z[b] = cbl_limit((float)(z[b] / units->gains[b] + units->offsets[b]), FLT_MAX);
        }
    }
    return !failures;
}

typedef struct {
    cbl_source base;
    cbl_source *parent;
    cbl_units units;
} converted_view;

static cbl_status read_converted(cbl_source *source, cbl_tile *tile, cbl_error *err)
{
    const converted_view *view = (converted_view *)source;
    CBL_TRY(view->parent->read(view->parent, tile, err));
    cbl_units_convert(&view->units, tile);
    return CBL_OK;
}

cbl_status cbl_view_in_units(cbl_source **view, cbl_source *parent, const cbl_units *units, cbl_error *err)
{
    converted_view *self = cbl_source_new(sizeof *self, parent->name);
    if (!self) return cbl_out_of_memory(err);
    *view = &self->base;
    self->base.info = parent->info;
    self->base.read = read_converted;
    self->parent = parent;
    self->units = *units;
    return CBL_OK;
}
