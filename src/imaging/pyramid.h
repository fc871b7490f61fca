/* An image at every reduction by a power of two. The small levels are held in memory, and the large ones are
 * views that read the image again. */
#pragma once

#include "base/job.h"
#include "cube/source.h"
#include "imaging/warp.h"

enum { CBL_MAX_PYRAMID_LEVELS = 25 };

typedef struct {
    int count;
    cbl_source *levels[CBL_MAX_PYRAMID_LEVELS]; /* level i holds the means of blocks of 2^i x 2^i */
    cbl_window data; /* of level 0, around what has data; all of it if that is too little to show in memory */
    int threads;
} cbl_pyramid;

/* Reads the image once, and holds the levels that have at most `max_pixels`. It borrows the image. The levels
 * belong to `pool`. */
cbl_status cbl_pyramid_build(cbl_pyramid *pyramid, cbl_pool *pool, const cbl_job *job, cbl_source *image,
                             size_t max_pixels, cbl_error *err);
/* As cbl_read_warped, from the smallest level whose pixels are no larger than the tile's. The warp leads to
 * the pixels of level 0, and a pixel of the tile is `step` of its units wide. */
cbl_status cbl_pyramid_read_warped(const cbl_pyramid *pyramid, const cbl_warp *warp, double step,
                                   cbl_tile *tile, cbl_error *err);
