#include "cube/sliding_tile.h"

#include <string.h>

#include "base/numbers.h"

enum { PART_BYTES = 32 << 10 }; /* of each row, which one thread moves */

cbl_window cbl_slide_rows(void *buffer, size_t pixel_bytes, cbl_window from, cbl_window to, int threads)
{
    const int kept = CBL_MAX(from.row + from.rows - to.row, 0);
    const size_t row_bytes = from.cols * pixel_bytes, shift = (to.row - from.row) * row_bytes,
                 moved = shift ? kept : 0;
#pragma omp parallel for num_threads(threads) schedule(static) if (moved && row_bytes > PART_BYTES)
    for (size_t first = 0; first < row_bytes; first += PART_BYTES)
        for (size_t row = 0; row < moved; row++) {
            char *part = (char *)buffer + row * row_bytes + first;
            memcpy(part, part + shift, CBL_MIN(PART_BYTES, row_bytes - first));
        }
    return (cbl_window){to.row + kept, to.col, to.rows - kept, to.cols};
}

cbl_window cbl_tile_slide(cbl_tile *tile, cbl_window to, int threads)
{
    const cbl_window from = tile->window;
    tile->window = to;
    return cbl_slide_rows(tile->values, tile->bands * sizeof(float), from, to, threads);
}
