/* The footprint of a tile is its pixels that have any value. Work is done only near them. Distances are in
 * pixels, and a diagonal step counts as one. */
#pragma once

#include <math.h>
#include <stdint.h>

#include "base/job.h"
#include "cube/cube.h"

/* A zeroed footprint has data everywhere. */
typedef struct {
    cbl_window window;
    uint8_t *distances; /* from each pixel to the nearest with data, up to UINT8_MAX */
} cbl_footprint;

static inline bool cbl_all_missing(const float *values, int count)
{
    if (!isnan(values[0])) return false;
    int present = 0; /* counted without an early exit, so that the loop vectorises */
    for (int i = 0; i < count; i++) present += !isnan(values[i]);
    return !present;
}

/* `pool` owns the result. */
cbl_status cbl_footprint_find(cbl_footprint *footprint, cbl_pool *pool, const cbl_tile *tile, int threads,
                              cbl_error *err);

/* Completes distances that are 0 on data, and elsewhere no less than the true ones. */
void cbl_footprint_spread(cbl_footprint *footprint);

static inline int cbl_footprint_distance(const cbl_footprint *f, int row, int col)
{
    if (!f->distances) return 0;
    return f->distances[(size_t)(row - f->window.row) * f->window.cols + (col - f->window.col)];
}

/* Steps `run`, which is one row and starts with no columns, to the next run of pixels with data before the
 * column `end`. Returns false if there is none. */
bool cbl_footprint_next_run(const cbl_footprint *footprint, cbl_window *run, int end);

/* The bounding box of the pixels of `window` that lie within `reach` of data. It has no rows if none do. */
cbl_window cbl_footprint_bounds(const cbl_footprint *footprint, cbl_window window, int reach);

/* Work on the pixels of a window that lie within `reach` of data, in blocks of up to rows x cols. */
typedef struct {
    cbl_window window;
    int reach, rows, cols;
    /* Several threads call it at once, each with a job of one thread. A block may hold other pixels too. */
    cbl_status (*work)(void *context, const cbl_job *job, cbl_window block, cbl_error *err);
    void *context;
} cbl_block_work;

cbl_status cbl_footprint_visit(const cbl_footprint *footprint, const cbl_job *job, const cbl_block_work *work,
                               cbl_error *err);

/* The columns of a block that stays in a core's own cache, if each holds so many floats. */
int cbl_block_cols(size_t column_values);
