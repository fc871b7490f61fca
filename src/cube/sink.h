/* A sink receives the output of a cube or map: a file, or an array in memory. It takes each pixel once, in
 * windows that come left to right, then top to bottom. */
#pragma once

#include "cube/cube.h"

typedef struct cbl_sink cbl_sink;

/* A kind of sink puts this first in its own struct. */
struct cbl_sink {
    cbl_status (*write)(cbl_sink *sink, const cbl_tile *tile, cbl_error *err);
    /* Ends the writing, which is where a full disk shows. With several outputs, flush all before committing
     * any. Only sinks of files have it. */
    cbl_status (*flush)(cbl_sink *sink, cbl_error *err);
    cbl_status (*commit)(cbl_sink *sink, cbl_error *err); /* flushes, and moves the output into place */
    void (*close)(cbl_sink *sink); /* discards an output that was not committed; may be NULL */
    int block_rows;                /* writing fewer rows than this at a time is wasteful; 0 when it is not */
    cbl_pool pool;
};

/* A zeroed struct of `size` bytes that starts with a cbl_sink. NULL when out of memory. */
void *cbl_sink_new(size_t size);
void cbl_sink_free(cbl_sink *sink);

/* Writes into the rows x cols x bands array `values`, which it borrows. */
cbl_status cbl_sink_of_array(cbl_sink **sink, const cbl_cube_info *info, float *values, cbl_error *err);
