/* A cube and its guide as registration sees them: with a few bands each, and at every resolution. A pixel of
 * the cube's level i is 2^i of its own pixels wide. */
#pragma once

#include "base/progress.h"
#include "imaging/pyramid.h"

enum { CBL_PAIR_CUBE_BANDS = 12, CBL_PAIR_GUIDE_BANDS = 4 };

typedef struct {
    const cbl_job *job;
    cbl_pyramid cube, guide;
    cbl_window cube_extent;
    cbl_source *merged_cube, *merged_guide;
    cbl_task task;
    double progress;
    cbl_pool pool;
} cbl_guide_pair;

/* Reads both images once, and borrows them. Close the pair even after a failure. */
cbl_status cbl_pair_open(cbl_guide_pair *pair, const cbl_job *job, cbl_source *cube, cbl_source *guide,
                         cbl_error *err);
void cbl_pair_close(cbl_guide_pair *pair);
/* Reports one more step of a task whose length is not known. */
cbl_status cbl_pair_advance(cbl_guide_pair *pair, cbl_error *err);

/* The pixels of a level of the cube in the bounding boxes of both images' data. It may be empty. */
cbl_window cbl_pair_region(const cbl_guide_pair *pair, const cbl_warp *warp, int level);
/* Makes a tile of a window of that level, which lies inside it. */
cbl_status cbl_pair_read_cube(cbl_tile *tile, cbl_pool *pool, const cbl_guide_pair *pair, cbl_window window,
                              int level, cbl_error *err);
/* Makes a tile of one of the two images through a warp; see cbl_pyramid_read_warped. */
cbl_status cbl_pair_read_warped(cbl_tile *tile, cbl_pool *pool, const cbl_pyramid *image,
                                const cbl_warp *warp, cbl_window window, double step, cbl_error *err);
