/* The box filter: the mean over a square window, counting only the pixels that have data. */
#pragma once

#include "cube/cube.h"

/* Fills the valid pixels of `out`. `in` must cover `out`, have the same bands, and be zero where it has no
 * data. Windows are cut at the edge of `in`, and a window without data gives zeros. */
cbl_status cbl_box_mean(cbl_tile *out, const cbl_tile *in, int radius, int threads, cbl_error *err);
