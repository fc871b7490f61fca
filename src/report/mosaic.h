/* Many small arrays side by side, such as a layer's kernels or feature maps. */
#pragma once

#include "report/page.h"

typedef struct {
    int count;
    size_t stride; /* floats from one to the next */
} cbl_overview_axis;

/* A view of `values` as groups x items tiles, each of rows x cols. */
typedef struct {
    const float *values;
    cbl_overview_axis groups, items, rows, cols;
} cbl_tiles;

/* Draws each tile in grey, stretched to its own range, with gaps between them; mid-grey if it is constant.
 * Tiles of one row or column are drawn as curves, and tiles of one value share a range. A group is a row of
 * tiles; a single group wraps after `across` of them. Whatever is left out for its size gets a note. */
void cbl_page_tiles(cbl_page *page, cbl_tiles tiles, int across, const char *description);
