/* Describes an operation that runs tile by tile: its function, and the margin and memory that it needs.
 * A tile's core is the part that the function produces output for. The margin is the context around it. */
#pragma once

#include "cube/cube.h"

typedef struct {
    const char *task;  /* names the work in progress reports */
    int margin;        /* input pixels that the function needs on each side of the core */
    bool cheap_margin; /* the margin adds little work, so strips need not be much taller than it */
    /* The output grid has up/down times the input's pixels each way; 0 stands for 1. Cores start and end
     * on multiples of `down`, which must divide the source's sides. */
    int up, down;
    int out_bands;
    /* The function's own working memory: for each input pixel, for each input column, and fixed. */
    size_t pixel_bytes, column_bytes, fixed_bytes;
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
