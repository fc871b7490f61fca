/* Buffers that hold some rows of a cube, and move down it. */
#pragma once

#include "cube/cube.h"

/* Moves the rows of a buffer that holds `from` to where they lie in one that holds `to`. That has the same
 * columns, and neither of its ends is higher. Returns the part of `to` that is not filled. */
cbl_window cbl_slide_rows(void *buffer, size_t pixel_bytes, cbl_window from, cbl_window to, int threads);
/* The same for the values of a tile, whose window becomes `to`. */
cbl_window cbl_tile_slide(cbl_tile *tile, cbl_window to, int threads);
