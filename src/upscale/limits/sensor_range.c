#include "upscale/limits/sensor_range.h"

#include <math.h>

/* Noise takes a few values of a dark band below zero. With more than this share, the band is signed. */
static const double signed_share = 0.01;
/* A cube that reaches exactly its greatest value so often is saturated there. */
enum { SATURATED_VALUES = 4 };

static bool is_saturated_at(double level, const cbl_cube_info *info, const cbl_cube_statistics *s)
{
    double ties = 0;
    for (int b = 0; b < info->bands; b++)
        if (!cbl_band_is_bad(info, b) && s->squares[b] > 0 && s->greatest[b] == level) ties += s->ties[b];
    return ties >= SATURATED_VALUES;
}

/* One band may go higher by a defect, so the greatest value of the others is tried too. */
static double find_ceiling(const cbl_cube_info *info, const cbl_cube_statistics *s)
{
    double first = -INFINITY, second = -INFINITY;
    for (int b = 0; b < info->bands; b++) {
        if (cbl_band_is_bad(info, b) || !(s->squares[b] > 0)) continue;
        second = fmax(second, fmin(first, s->greatest[b]));
        first = fmax(first, s->greatest[b]);
    }
    if (is_saturated_at(first, info, s)) return first;
    return is_saturated_at(second, info, s) ? second : INFINITY;
}

void cbl_find_sensor_ranges(cbl_sensor_range *ranges, const cbl_cube_info *info,
                            const cbl_cube_statistics *statistics)
{
    const float ceiling = (float)find_ceiling(info, statistics);
    for (int b = 0; b < info->bands; b++) {
        const bool is_signed = statistics->negatives[b] > signed_share * statistics->count[b];
        ranges[b] = (cbl_sensor_range){is_signed ? -INFINITY : 0, ceiling};
    }
}
