/* Methods work in float32. Its products overflow or vanish in extreme units, and beside a large offset it
 * leaves few digits for the detail. So such a cube is upscaled as (x - offset) gain, and converted back. The
 * gain is a power of two, which adds no rounding. */
#pragma once

#include "upscale/first_pass.h"

typedef struct {
    double *offsets, *gains; /* for each band; NULL where the cube's own units serve */
    double gain;             /* that of every good band */
} cbl_units;

/* `pool` owns the result. */
cbl_status cbl_units_choose(cbl_units *units, cbl_pool *pool, const cbl_cube_info *info,
                            const cbl_cube_statistics *statistics, cbl_error *err);

static inline float cbl_units_value(const cbl_units *units, int band, float value)
{
    return units->gains ? (float)((value - units->offsets[band]) * units->gains[band]) : value;
}

void cbl_units_convert(const cbl_units *units, cbl_tile *tile);
/* Converts a result back, and cuts it to the range of float32. Returns false if the method overflowed. */
bool cbl_units_restore(const cbl_units *units, cbl_tile *tile, int threads);
/* The converted cube. It borrows the parent and the units' arrays. */
cbl_status cbl_view_in_units(cbl_source **view, cbl_source *parent, const cbl_units *units, cbl_error *err);
