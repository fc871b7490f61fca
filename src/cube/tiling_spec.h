/* Describes an operation that runs tile by tile: its function, and the margin and memory that it needs.
 * A tile's core is the part that the function produces output for. The margin is the context around it. */
#pragma once

#include "base/numbers.h"
#include "cube/cube.h"

/* The sizes of a tile's core, and of that core with its margin. */
typedef struct {
    cbl_window core, input;
} cbl_tile_size;

/* The size of the core with a part of its margin. */
static inline cbl_window cbl_size_with_margin(cbl_tile_size size, int margin)
{
    return (cbl_window){.rows = CBL_MIN(size.core.rows + 2 * margin, size.input.rows),
                        .cols = CBL_MIN(size.core.cols + 2 * margin, size.input.cols)};
}

static inline double cbl_pixels_with_margin(cbl_tile_size size, int margin)
{
    return (double)cbl_window_pixels(cbl_size_with_margin(size, margin));
}

typedef struct {
    const char *task;  /* names the work in progress reports */
    int margin;        /* input pixels that the function needs on each side of the core */
    bool cheap_margin; /* the margin adds little work, so strips need not be much taller than it */
    /* Nothing reads the source afterwards, so one that is held in memory may be overwritten. */
    bool is_last_reader;
    /* The output grid has up/down times the input's pixels each way; 0 stands for 1. Cores start and end
     * on multiples of `down`, which must divide the source's sides. */
    int up, down;
    int out_bands;
    /* The function's own working memory: for each input pixel, for each input column, and fixed. */
    size_t pixel_bytes, column_bytes, fixed_bytes;
    /* Optional: more of that memory, for work that takes only a part of the margin. */
    double (*inner_bytes)(const void *context, cbl_tile_size size);
    /* `in` is `core` with the margin, cut to the cube; the function may change its values. `out` is the
     * core on the output grid, or NULL without a sink. Calls come one at a time; the function brings its
     * own threads. */
    cbl_status (*process)(void *context, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *err);
    /* Optional, for an output too large for the cache. `process` then gets no `out` and only prepares the
     * core. This function fills the output a few rows at a time: `out` is `part` of the core, on the output
     * grid. */
    cbl_status (*emit)(void *context, cbl_tile *in, cbl_window part, cbl_tile *out, cbl_error *err);
    void *context;
} cbl_tiling;

/* All of the function's own working memory. */
static inline double cbl_tiling_work_bytes(const cbl_tiling *t, cbl_tile_size size)
{
    return ((double)t->pixel_bytes * size.input.rows + (double)t->column_bytes) * size.input.cols +
           (double)t->fixed_bytes + (t->inner_bytes ? t->inner_bytes(t->context, size) : 0);
}
