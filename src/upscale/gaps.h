/* Missing values. Methods see a cube without gaps, whose edges run on into them, so that no neighbour gets
 * a dark fringe. The gaps are cut out of the result again. */
#pragma once

#include "cube/cube.h"

/* Fills the NaNs of each band ring by ring, with the mean of the neighbours that are known, and what is left
 * after `rings` with `fallback[band]`, or 0. Sets `ring`, which has the tile's size, to 0 where a value was
 * present. Returns false if all were. */
bool cbl_fill_gaps(cbl_tile *tile, uint8_t *ring, int rings, const double *fallback, int threads);
/* Puts NaN wherever `out` lies over a value of `in` that was filled. */
void cbl_restore_gaps(const cbl_tile *in, const uint8_t *ring, int scale, cbl_tile *out, int threads);
