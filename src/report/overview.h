/* An overview is a window of a grid of any size, reduced to what a page can show. It is built while the
 * grid's tiles stream past. */
#pragma once

#include "cube/sink.h"
#include "cube/source.h"
#include "report/colour_bands.h"
#include "report/page.h"
#include "report/stretch.h"

/* Each cell covers step x step pixels, and holds the mean of those that have data in their first channel. */
typedef struct {
    cbl_sink sink; /* takes tiles of the grid, and ignores what lies outside the window */
    cbl_window window;
    int step, rows, cols, channels;
    const cbl_colour_bands *colours; /* mix a tile's bands into three channels; NULL takes them as they are */
    bool holds_ids;                  /* class ids have no mean, so a cell takes the pixel at its centre */
    float *values;                   /* rows x cols x channels */
    int *counts;                     /* of the pixels in each cell */
} cbl_overview;

/* Makes an empty overview, whose memory belongs to the page. */
cbl_status cbl_overview_start(cbl_overview *overview, cbl_page *page, cbl_window window, int channels,
                              cbl_error *err);
/* Reads a window of a cube in colour. */
cbl_status cbl_overview_of_cube(cbl_overview *overview, cbl_page *page, cbl_source *cube, cbl_window window,
                                const cbl_colour_bands *colours, cbl_error *err);
/* Adds the pixels of `part`, which lies in the tile. */
void cbl_overview_add(cbl_overview *overview, const cbl_tile *tile, cbl_window part);
/* `row` and `col` count from the window's corner. */
void cbl_overview_add_pixel(cbl_overview *overview, int row, int col, const float *values);

/* Fits a contrast stretch to an overview in colour. */
cbl_status cbl_overview_stretch(cbl_stretch *stretch, const cbl_overview *overview, cbl_error *err);
/* Returns the part of the window, of up to rows x cols pixels, where neighbouring cells differ most. */
cbl_window cbl_overview_most_detailed(const cbl_overview *overview, int rows, int cols);
