/* Draws many small arrays side by side, such as a layer's kernels or feature maps. Each is one panel of a
 * mosaic. */
#pragma once

#include "report/page.h"

typedef struct {
    int count;
    size_t stride; /* floats from one to the next */
} cbl_mosaic_axis;

/* A view of `values` as groups x items panels, each of rows x cols. */
typedef struct {
    const float *values;
    cbl_mosaic_axis groups, items, rows, cols;
} cbl_mosaic;

/* Draws each panel in grey, stretched to its own range, or mid-grey if it is constant. Panels of one row or
 * column are drawn as curves, and panels of one value share a range. Each group is a row of panels, but a
 * single group wraps after `across` of them. A note says how many were left out to limit the size. */
void cbl_page_mosaic(cbl_page *page, cbl_mosaic mosaic, int across, const char *description);
