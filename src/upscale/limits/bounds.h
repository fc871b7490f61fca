/* The bounds of a cell, which is the square of the fine grid between the centres of four input pixels. Let m
 * and M be the least and the greatest of the 4 x 4 input pixels around it, in one band. Its values must lie
 * between
 *
 *     m - b (M - m)   and   M + a (M - m),
 *
 * and must not be negative unless m is. A wide blur can hide a high peak, so a and b grow with the blur. In a
 * cube that is saturated at S, they also stay below S + (S - m) / 5, unless M is above S: a sharper sensor of
 * the same kind would show no more than S, but reducing the result needs some room to give S again. Where
 * a guide rises above its own reduction by a share h of that reduction's range, a becomes the greater of h +
 * 1/4 and a + min(h, 1). Its dips widen b likewise. No guide moves the bounds at zero and at S. A bad band
 * has only the bound at zero. */
#pragma once

#include "imaging/resample.h"
#include "upscale/limits/lanes.h"
#include "upscale/limits/sensor_range.h"

enum { CBL_BOUNDS_MARGIN = 2 }; /* input pixels on each side of a cell */

typedef struct {
    cbl_lanes low, high;
} cbl_lane_bounds;

/* Bands are taken in groups of CBL_BAND_LANES. The spare lanes of the last group have no bounds. */
typedef struct {
    int groups;
    float overshoot, undershoot; /* a and b */
    cbl_filter blur;
    cbl_lanes *floors, *ceilings;
    cbl_lanes *shares; /* each good band's deviation, over the sum of those */
    cbl_lane_mask *is_good;

    /* The current tile. */
    const cbl_tile *x;
    cbl_tile guide_ranges; /* for each band of the guide: a block's least, greatest and reduced value */
} cbl_bounds_rule;

/* `ranges` has one for each band, in the tiles' units. `pool` owns the result. */
cbl_status cbl_bounds_rule_make(cbl_bounds_rule *rule, cbl_pool *pool, const cbl_cube_info *info,
                                const cbl_cube_statistics *statistics, const cbl_sensor_range *ranges,
                                const cbl_filter *blur, cbl_error *err);
/* The memory that cbl_bounds_rule_start takes, for a window that has this size with its margin. */
double cbl_bounds_bytes(const cbl_bounds_rule *rule, const cbl_source *guide, cbl_window size);
/* Prepares for the cells of `window`. It borrows `x`, which has no gaps. `guide` may be NULL. */
cbl_status cbl_bounds_rule_start(cbl_bounds_rule *rule, cbl_pool *pool, const cbl_tile *x, cbl_window window,
                                 cbl_source *guide, cbl_error *err);

/* A cell is named by the input pixel at whose centre it ends. */
typedef struct {
    int row, col;
    /* With a guide: h for its dips and for its peaks, and the sum of M - m over the good bands. */
    float below, above, all_ranges;
} cbl_limit_cell;

/* The least and the greatest of some values, for each group. The spare lanes stay zero. */
typedef struct {
    cbl_lanes *least, *greatest;
} cbl_band_extremes;

/* Finds those of the pixels in a window of a tile. */
void cbl_find_band_extremes(cbl_band_extremes extremes, const cbl_tile *tile, cbl_window window);

/* Fills the guide's part of `cell`, and sets violates[g stride] for each group g in which `values` go beyond
 * the bounds. `around` is scratch, for m and M. */
void cbl_check_cell(bool *violates, size_t stride, cbl_limit_cell *cell, const cbl_bounds_rule *rule,
                    cbl_band_extremes values, cbl_band_extremes around);
/* The bounds of one group, for a cell that has been checked. */
cbl_lane_bounds cbl_bounds_of_cell(const cbl_bounds_rule *rule, const cbl_limit_cell *cell, int group);
