/* The tile scheduler for a cube that is still growing, such as a camera's stream. The caller says which rows
 * to process next. */
#pragma once

#include "cube/tiling.h"

typedef struct {
    cbl_tiling tiling; /* which may enlarge, but not reduce */
    cbl_source *source;
    cbl_sink *sink;
    int rows, cols; /* of the largest core */
    cbl_tile in, out;
} cbl_strips;

/* Allocates the tiles. Set the members up to `cols` first; it lowers `cols` until the tiles fit the memory
 * budget. */
cbl_status cbl_strips_alloc(cbl_strips *strips, const cbl_job *job, cbl_pool *pool, cbl_error *err);
/* Processes `rows` rows from `row` on. The source must also hold their margin, unless the cube ends there. */
cbl_status cbl_strips_run(cbl_strips *strips, int row, int rows, cbl_error *err);
