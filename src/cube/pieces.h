/* For a view that makes its bands from all those of its parent. It reads the parent in pieces of bounded
 * size, however large the tile, and shaped so that a file's blocks are each read once. */
#pragma once

#include "cube/source.h"

/* A kind of view puts this first in its own struct. */
typedef struct cbl_piecewise_view cbl_piecewise_view;
struct cbl_piecewise_view {
    cbl_source base;
    cbl_source *parent;
    /* Fills the part of `tile` that `piece` covers. It may change the piece. */
    void (*convert)(const cbl_piecewise_view *view, cbl_tile *piece, cbl_tile *tile);
    cbl_tile piece;
    int capacity; /* of the piece, in pixels */
};

/* Sets all but `convert` and the base's info. */
cbl_status cbl_piecewise_start(cbl_piecewise_view *view, cbl_source *parent, cbl_error *err);
