/* A base for views that compute their bands from all the bands of their parent. However large the tile, it
 * reads the parent in chunks of bounded size, which are shaped so that each block of a file is read once. */
#pragma once

#include "cube/source.h"

/* A kind of view puts this first in its own struct. */
typedef struct cbl_chunked_view cbl_chunked_view;
struct cbl_chunked_view {
    cbl_source base;
    cbl_source *parent;
    /* Fills the part of `tile` that `chunk` covers. It may change the chunk's values. */
    void (*convert)(const cbl_chunked_view *view, cbl_tile *chunk, cbl_tile *tile);
    cbl_tile chunk;
    int capacity; /* of the chunk, in pixels */
};

/* Sets every member except `convert` and the base's info. */
cbl_status cbl_chunked_view_start(cbl_chunked_view *view, cbl_source *parent, cbl_error *err);
