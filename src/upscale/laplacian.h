/* The Laplacian, by which upscaling measures the finest detail of an image. */
#pragma once

#include "cube/cube.h"

/* The Laplacians of neighbouring pixels are correlated, so this many pixels count as one independent one. */
#define CBL_DETAIL_OVERLAP 1.7

/* Takes 4 x - the four neighbours, scaled so that white noise keeps its variance. The tile is mirrored at its
 * edges, and a NaN spreads. `to` has the window of `from`. */
void cbl_laplacian(const cbl_tile *from, cbl_tile *to);
