/* Fills missing values before upscaling, and restores them afterwards. The data around a gap is extended into
 * it, so that methods see a complete cube and no neighbour gets a dark fringe. */
#pragma once

#include <math.h>

#include "cube/source.h"
#include "upscale/footprint.h"

/* What fills a gap further in than this many pixels hardly reaches the values beside the gap. */
enum { CBL_GAP_RINGS = 6 };

static inline bool cbl_all_present(const float *values, int count)
{
    return !cbl_any_missing(values, count);
}

/* Fills the NaNs of each band from the edge of a gap inwards, one ring of pixels at a time, with the mean of
 * the known neighbours. What is left after `rings` gets `fallback[band]`, or 0 if that is NULL. `ring` has an
 * entry for each value of the tile, which is set to 0 where the value was present. Returns whether any was
 * missing. */
bool cbl_fill_gaps(cbl_tile *tile, uint8_t *ring, int rings, const double *fallback, int threads);
/* The same, and quicker where much is missing. */
bool cbl_fill_gaps_of(cbl_tile *tile, const cbl_footprint *footprint, uint8_t *ring, int rings,
                      const double *fallback, int threads);
/* Puts NaN wherever `out` lies over a value of `in` that was filled. */
void cbl_restore_gaps(const cbl_tile *in, const cbl_footprint *footprint, const uint8_t *ring, int scale,
                      cbl_tile *out, int threads);
