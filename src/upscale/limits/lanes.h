/* Four bands at a time, in the vectors that every processor has. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { CBL_BAND_LANES = 4 };
typedef float cbl_lanes __attribute__((vector_size(CBL_BAND_LANES * sizeof(float))));
typedef int32_t cbl_lane_mask __attribute__((vector_size(sizeof(cbl_lanes))));

static inline cbl_lanes cbl_lanes_load(const float *values)
{
    cbl_lanes lanes;
    memcpy(&lanes, values, sizeof lanes);
    return lanes;
}

/* These two touch only `count` values, or all the lanes if those are fewer. The other lanes load as zero. */
static inline cbl_lanes cbl_lanes_load_some(const float *values, int count)
{
    if (count >= CBL_BAND_LANES) return cbl_lanes_load(values);
    return (cbl_lanes){values[0], count > 1 ? values[1] : 0, count > 2 ? values[2] : 0, 0};
}

static inline void cbl_lanes_store_some(float *values, cbl_lanes lanes, int count)
{
    if (count >= CBL_BAND_LANES) {
        memcpy(values, &lanes, sizeof lanes);
        return;
    }
    for (int i = 0; i < count; i++) values[i] = lanes[i];
}

static inline cbl_lanes cbl_lanes_select(cbl_lane_mask mask, cbl_lanes yes, cbl_lanes no)
{
    return (cbl_lanes)((mask & (cbl_lane_mask)yes) | (~mask & (cbl_lane_mask)no));
}

static inline cbl_lanes cbl_lanes_abs(cbl_lanes x)
{
    return (cbl_lanes)((cbl_lane_mask)x & INT32_MAX);
}

/* These two give `b` where either is NaN. */
static inline cbl_lanes cbl_lanes_min(cbl_lanes a, cbl_lanes b)
{
#ifdef __SSE__
    return __builtin_ia32_minps(a, b);
#else
    return cbl_lanes_select(a < b, a, b);
#endif
}

static inline cbl_lanes cbl_lanes_max(cbl_lanes a, cbl_lanes b)
{
#ifdef __SSE__
    return __builtin_ia32_maxps(a, b);
#else
    return cbl_lanes_select(a > b, a, b);
#endif
}

static inline cbl_lanes cbl_lanes_clip(cbl_lanes x, cbl_lanes low, cbl_lanes high)
{
    return cbl_lanes_min(high, cbl_lanes_max(low, x));
}

static inline bool cbl_lanes_any(cbl_lane_mask mask)
{
#ifdef __SSE__
    return __builtin_ia32_movmskps((cbl_lanes)mask);
#else
    uint64_t halves[2];
    memcpy(halves, &mask, sizeof halves);
    return halves[0] | halves[1];
#endif
}
