#include "upscale/limits/bounds.h"

#include <math.h>

#include "base/numbers.h"
#include "kernels/kernels.h"
#include "upscale/frequency_response.h"

enum { LEAST, GREATEST, REDUCED, RANGE_FIELDS };
/* Enlarging a lone bright pixel and reducing it again keeps only a share of it. Undoing that raises it by
 * 1 / share - 1. The true peak of an object smaller than a pixel, such as an aircraft, is up to this many
 * times further out. */
static const double peak_ratio = 2;
/* A dark spot has less room below it than a bright one has above. */
static const double undershoot_share = 0.4;
static const float ceiling_overshoot = 0.2F;
/* The range of a and b. Bicubic interpolation alone comes near to the first. */
static const double min_overshoot = 0.25, max_overshoot = 2;

cbl_status cbl_bounds_rule_make(cbl_bounds_rule *rule, cbl_pool *pool, const cbl_cube_info *info,
                                const cbl_cube_statistics *statistics, const cbl_sensor_range *ranges,
                                const cbl_filter *blur, cbl_error *err)
{
    const cbl_filter bicubic = cbl_bicubic_enlarge(blur->down), trip = cbl_round_trip(blur, &bicubic);
    const double kept = pow(trip.weights[-trip.first], 2),
                 overshoot = fmin(peak_ratio * (1 / kept - 1), max_overshoot);
    const int groups = (int)cbl_divide_up(info->bands, CBL_BAND_LANES);
    *rule = (cbl_bounds_rule){.groups = groups,
                              .overshoot = (float)fmax(min_overshoot, overshoot),
                              .undershoot = (float)fmax(min_overshoot, undershoot_share * overshoot),
                              .blur = *blur,
                              .floors = CBL_NEW(pool, cbl_lanes, groups),
                              .ceilings = CBL_NEW(pool, cbl_lanes, groups),
                              .shares = CBL_NEW(pool, cbl_lanes, groups),
                              .is_good = CBL_NEW(pool, cbl_lane_mask, groups)};
    if (pool->failed) return cbl_out_of_memory(err);
    double sum = 0;
    for (int b = 0; b < info->bands; b++)
        sum += cbl_band_is_bad(info, b) ? 0 : cbl_band_deviation(statistics, b);
    for (int b = 0; b < groups * CBL_BAND_LANES; b++) {
        const int group = b / CBL_BAND_LANES, lane = b % CBL_BAND_LANES;
        rule->floors[group][lane] = b < info->bands ? ranges[b].floor : -INFINITY;
        rule->ceilings[group][lane] = b < info->bands ? ranges[b].ceiling : INFINITY;
        rule->is_good[group][lane] = b < info->bands && !cbl_band_is_bad(info, b) ? -1 : 0;
        if (rule->is_good[group][lane] && sum > 0)
            rule->shares[group][lane] = (float)(cbl_band_deviation(statistics, b) / sum);
    }
    return CBL_OK;
}

double cbl_bounds_bytes(const cbl_bounds_rule *rule, const cbl_source *guide, cbl_window size)
{
    if (!guide) return 0;
    const int scale = rule->blur.down, margins = 2 * cbl_filter_margin(&rule->blur);
    const double strip = scale * (scale * size.cols + margins),
                 narrowed = (double)(scale * size.rows + margins) * size.cols;
    return (double)(guide->info.bands * sizeof(float) + sizeof(bool)) *
           (2 * strip + narrowed + (RANGE_FIELDS + 1.0) * size.rows * size.cols);
}

static void measure_block(float *ranges, const cbl_tile *guide, int row, int col, int scale)
{
    for (int g = 0; g < guide->bands; g++, ranges += RANGE_FIELDS) {
        float least = INFINITY, greatest = -INFINITY;
        for (int r = row * scale; r < (row + 1) * scale; r++) {
            const float *values = cbl_tile_pixel(guide, r, col * scale) + g;
            for (int c = 0; c < scale; c++, values += guide->bands) {
                least = CBL_MIN(*values, least);
                greatest = CBL_MAX(*values, greatest);
            }
        }
        ranges[LEAST] = least;
        ranges[GREATEST] = greatest;
    }
}

/* Reads a row of blocks at a time, and keeps it once it is reduced across. The reduction is NaN near a
 * missing value. */
static cbl_status measure_guide(cbl_tile *ranges, cbl_pool *work, cbl_source *guide, const cbl_filter *blur,
                                cbl_error *err)
{
    const cbl_job job = {.threads = 1};
    const cbl_filter same = cbl_identity_filter();
    const int scale = blur->down, bands = guide->info.bands;
    const cbl_window w = ranges->window,
                     all = cbl_window_grow(cbl_window_enlarged(w, scale), cbl_filter_margin(blur),
                                           cbl_whole_window(&guide->info));
    cbl_tile fine, narrowed, reduced;
    CBL_TRY(cbl_tile_alloc(&fine, work, (cbl_window){0, 0, scale, all.cols}, bands, err));
    CBL_TRY(cbl_tile_alloc(&narrowed, work, (cbl_window){all.row, w.col, all.rows, w.cols}, bands, err));
    CBL_TRY(cbl_tile_alloc(&reduced, work, w, bands, err));
    for (int top = all.row, end = all.row + all.rows; top < end; top += fine.window.rows) {
        const int row = top / scale;
        fine.window = (cbl_window){top, all.col, CBL_MIN((row + 1) * scale, end) - top, all.cols};
        CBL_TRY(guide->read(guide, &fine, err));
        cbl_tile rows = {.window = {top, w.col, fine.window.rows, w.cols},
                         .bands = bands,
                         .values = cbl_tile_pixel(&narrowed, top, w.col)};
        CBL_TRY(cbl_resample_axes(&job, &same, blur, &fine, &rows, err));
        if (!cbl_window_holds(w, row, w.col)) continue;
        for (int col = w.col; col < w.col + w.cols; col++)
            measure_block(cbl_tile_pixel(ranges, row, col), &fine, row, col, scale);
    }
    CBL_TRY(cbl_resample_axes(&job, blur, &same, &narrowed, &reduced, err));
    for (size_t i = 0; i < cbl_window_pixels(w) * bands; i++)
        ranges->values[i * RANGE_FIELDS + REDUCED] = reduced.values[i];
    return CBL_OK;
}

cbl_status cbl_bounds_rule_start(cbl_bounds_rule *rule, cbl_pool *pool, const cbl_tile *x, cbl_window window,
                                 cbl_source *guide, cbl_error *err)
{
    rule->x = x;
    if (!guide) return CBL_OK;
    CBL_TRY(cbl_tile_alloc(&rule->guide_ranges, pool, cbl_window_grow(window, CBL_BOUNDS_MARGIN, x->window),
                           RANGE_FIELDS * guide->info.bands, err));
    cbl_pool work = {0};
    const cbl_status status = measure_guide(&rule->guide_ranges, &work, guide, &rule->blur, err);
    cbl_pool_free(&work);
    return status;
}

/* The pixels of a tile that lie around a cell. */
static cbl_window pixels_around(const cbl_tile *tile, const cbl_limit_cell *cell)
{
    return cbl_window_grow((cbl_window){cell->row, cell->col, 0, 0}, CBL_BOUNDS_MARGIN, tile->window);
}

/* Finds how far the guide's pixels go beyond its reduction, as a share of the range of that. It is taken in
 * the band where that is most, and is infinite for a texture that leaves no trace in the reduction. */
static void find_hidden_contrast(cbl_limit_cell *cell, const cbl_tile *ranges)
{
    const cbl_window w = pixels_around(ranges, cell);
    for (int g = 0; g < ranges->bands; g += RANGE_FIELDS) {
        float least = INFINITY, greatest = -INFINITY, least_reduced = INFINITY, greatest_reduced = -INFINITY;
        for (int row = w.row; row < w.row + w.rows; row++)
            for (int col = w.col; col < w.col + w.cols; col++) {
                const float *block = cbl_tile_pixel(ranges, row, col) + g;
                least = CBL_MIN(block[LEAST], least);
                greatest = CBL_MAX(block[GREATEST], greatest);
                least_reduced = CBL_MIN(block[REDUCED], least_reduced);
                greatest_reduced = CBL_MAX(block[REDUCED], greatest_reduced);
            }
        if (least_reduced > greatest_reduced) continue; /* the band has no data here */
        const float range = greatest_reduced - least_reduced, below = (least_reduced - least) / range,
                    above = (greatest - greatest_reduced) / range;
        cell->below = CBL_MAX(below, cell->below);
        cell->above = CBL_MAX(above, cell->above);
    }
}

static float sum_of_ranges(const cbl_bounds_rule *rule, cbl_band_extremes around)
{
    cbl_lanes sums = {0};
    for (int g = 0; g < rule->groups; g++)
        sums += cbl_lanes_select(rule->is_good[g], around.greatest[g] - around.least[g], (cbl_lanes){0});
    return sums[0] + sums[1] + sums[2] + sums[3];
}

/* How far a band may go beyond its range, on a side where the guide goes `hidden` beyond its own. */
static cbl_lanes room_for(float share, cbl_lanes range, float hidden, cbl_lanes guided_range)
{
    /* An infinite share of no range is NaN, which gives way to the other operand. */
    const cbl_lanes guided = cbl_lanes_min(hidden * guided_range, (cbl_lanes){0} + INFINITY);
    return cbl_lanes_max(share * range + CBL_MIN(hidden, 1) * guided_range,
                         (float)min_overshoot * range + guided);
}

/* `least` and `greatest` are m and M. */
static inline cbl_lane_bounds bounds_from(const cbl_bounds_rule *rule, const cbl_limit_cell *cell, int g,
                                          cbl_lanes least, cbl_lanes greatest)
{
    const cbl_lanes far = (cbl_lanes){0} + INFINITY, range = greatest - least;
    /* Two materials can look alike in one band, so the other bands' ranges count for the guide too. */
    const cbl_lanes guided_range = cbl_lanes_max(range, cell->all_ranges * rule->shares[g]),
                    floor = cbl_lanes_select(least >= rule->floors[g], rule->floors[g], -far),
                    ceiling = cbl_lanes_select(greatest <= rule->ceilings[g], rule->ceilings[g], far),
                    low = least - room_for(rule->undershoot, range, cell->below, guided_range),
                    high =
                        cbl_lanes_min(greatest + room_for(rule->overshoot, range, cell->above, guided_range),
                                      ceiling + ceiling_overshoot * (ceiling - least));
    return (cbl_lane_bounds){cbl_lanes_max(cbl_lanes_select(rule->is_good[g], low, -far), floor),
                             cbl_lanes_select(rule->is_good[g], cbl_lanes_min(high, far), far)};
}

void cbl_find_band_extremes(cbl_band_extremes extremes, const cbl_tile *tile, cbl_window w)
{
    cbl_kernels_select()->extremes(&(cbl_extremes){.rows = w.rows,
                                                   .cols = w.cols,
                                                   .bands = tile->bands,
                                                   .x = cbl_tile_pixel(tile, w.row, w.col),
                                                   .row_stride = (size_t)tile->window.cols * tile->bands,
                                                   .least = (float *)extremes.least,
                                                   .greatest = (float *)extremes.greatest});
}

void cbl_check_cell(bool *violates, size_t stride, cbl_limit_cell *cell, const cbl_bounds_rule *rule,
                    cbl_band_extremes values, cbl_band_extremes around)
{
    cbl_find_band_extremes(around, rule->x, pixels_around(rule->x, cell));
    if (rule->guide_ranges.values) {
        find_hidden_contrast(cell, &rule->guide_ranges);
        cell->all_ranges = sum_of_ranges(rule, around);
    }
    for (int g = 0; g < rule->groups; g++) {
        /* Nearly all values pass this test, which is stricter and much cheaper than the bounds. */
        const cbl_lanes least = around.least[g], greatest = around.greatest[g], range = greatest - least,
                        low = cbl_lanes_max(least - rule->undershoot * range, rule->floors[g]),
                        high = cbl_lanes_min(greatest + rule->overshoot * range, rule->ceilings[g]);
        if (!cbl_lanes_any((values.least[g] < low) | (values.greatest[g] > high))) continue;
        const cbl_lane_bounds bounds = bounds_from(rule, cell, g, least, greatest);
        violates[g * stride] =
            cbl_lanes_any((values.least[g] < bounds.low) | (values.greatest[g] > bounds.high));
    }
}

cbl_lane_bounds cbl_bounds_of_cell(const cbl_bounds_rule *rule, const cbl_limit_cell *cell, int group)
{
    const cbl_tile *x = rule->x;
    const cbl_window w = pixels_around(x, cell);
    const int first = group * CBL_BAND_LANES;
    cbl_lanes least = (cbl_lanes){0} + INFINITY, greatest = -least;
    for (int row = w.row; row < w.row + w.rows; row++) {
        const float *pixel = cbl_tile_pixel(x, row, w.col) + first;
        for (int col = 0; col < w.cols; col++, pixel += x->bands) {
            const cbl_lanes values = cbl_lanes_load_some(pixel, x->bands - first);
            least = cbl_lanes_min(values, least);
            greatest = cbl_lanes_max(values, greatest);
        }
    }
    return bounds_from(rule, cell, group, least, greatest);
}
