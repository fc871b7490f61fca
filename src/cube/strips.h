/* The tile scheduler for a cube that is still growing: it works on the rows that it is told to. */
#pragma once

#include "cube/tiling.h"

typedef struct {
    cbl_tiling tiling; /* which may enlarge, but not reduce */
    cbl_source *source;
    cbl_sink *sink;
    int rows, cols; /* of the largest core */
    cbl_tile in, out;
} cbl_strips;

/* Takes the fields up to `cols`, and narrows the cores as far as the budget asks. */
cbl_status cbl_strips_alloc(cbl_strips *strips, const cbl_job *job, cbl_pool *pool, cbl_error *err);
/* The source has the margin of these rows, unless the cube ends there. */
cbl_status cbl_strips_run(cbl_strips *strips, int row, int rows, cbl_error *err);
