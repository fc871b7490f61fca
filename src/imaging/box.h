/* The mean over a square window, of those of its pixels that have data. */
#pragma once

#include "cube/cube.h"

/* Fills the valid pixels of `out`. `in` covers it, has its bands, and is zero where it has no data. A window
 * ends where `in` does, and one without data gives zeros. */
cbl_status cbl_box_mean(cbl_tile *out, const cbl_tile *in, int radius, int threads, cbl_error *err);
