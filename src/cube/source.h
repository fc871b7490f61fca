/* A source gives any window of a cube: a file, an array in memory, or a view on another source. */
#pragma once

#include "cube/cube.h"

typedef struct cbl_source cbl_source;

/* A kind of source puts this first in its own struct. */
struct cbl_source {
    cbl_cube_info info;
    const char *name; /* for messages */
    /* Fills tile->values, in final units and with NaN where a value is missing. */
    cbl_status (*read)(cbl_source *source, cbl_tile *tile, cbl_error *err);
    void (*close)(cbl_source *source); /* releases what the pool does not own; may be NULL */
    const cbl_tile *whole; /* all of the cube, if it is held in memory; see `is_last_reader` in cbl_tiling */
    cbl_pool pool;
};

/* A zeroed struct of `size` bytes that starts with a cbl_source. NULL when out of memory. */
void *cbl_source_new(size_t size, const char *name);
/* Fills the values and validity of tile->window, which lies inside the cube. One thread at a time. */
cbl_status cbl_source_read(cbl_source *source, cbl_tile *tile, cbl_error *err);
bool cbl_any_missing(const float *x, size_t count);
/* How many of the good bands a pixel lacks. */
int cbl_count_missing(const float *spectrum, const cbl_cube_info *info);
void cbl_source_free(cbl_source *source);

/* Makes a source that borrows the rows x cols x bands array `values`, and the pointers in `info`. */
cbl_status cbl_source_of_array(cbl_source **source, const cbl_cube_info *info, const float *values,
                               const char *name, cbl_error *err);
/* Views borrow their parent, and adjust its metadata. Bands count from 0. */
cbl_status cbl_view_window(cbl_source **view, cbl_source *parent, cbl_window window, cbl_error *err);
cbl_status cbl_view_bands(cbl_source **view, cbl_source *parent, const int *bands, int count, cbl_error *err);
/* Makes a view of cbl_view_window take an undeclared border for data. Its parent must have the file's bands.
 */
void cbl_window_view_keep_border(cbl_source *view);

/* A band made of two: weights[0] x bands[0] + weights[1] x bands[1] + offset. */
typedef struct {
    int bands[2];
    float weights[2], offset;
} cbl_band_blend;

/* Each band of the view has the metadata of its bands[0]. */
cbl_status cbl_view_blends(cbl_source **view, cbl_source *parent, const cbl_band_blend *blends, int count,
                           cbl_error *err);
/* Repeats each pixel as a block of zoom x zoom. */
cbl_status cbl_view_zoomed(cbl_source **view, cbl_source *parent, int zoom, cbl_error *err);
