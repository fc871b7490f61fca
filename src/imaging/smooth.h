/* Gaussian smoothing of a tile that has gaps, by normalised convolution (Knutsson and Westin, 1993). */
#pragma once

#include "cube/cube.h"

/* Makes `out`, with the window and the bands of `in`. Each pixel gets the weighted mean of the pixels around
 * it in which no value is missing, or NaN if none is near. It is valid where those hold three quarters of the
 * Gaussian's weight. `sigma` is at most 5. */
cbl_status cbl_smooth(cbl_tile *out, cbl_pool *pool, const cbl_tile *in, double sigma, cbl_error *err);
