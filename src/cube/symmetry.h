/* The eight symmetries of a square: its flips and quarter turns. They apply to any rectangular image. */
#pragma once

#include <string.h>

#include "cube/cube.h"

/* A number from 0 to 7, made of the bits below. The image is flipped first and then transposed. So 0 leaves
 * it as it is, and the symmetries below CBL_TRANSPOSE keep the shape of any rectangle. */
typedef unsigned cbl_symmetry;

enum {
    CBL_FLIP_ROWS = 1, /* top to bottom */
    CBL_FLIP_COLS = 2, /* left to right */
    CBL_TRANSPOSE = 4,
    CBL_SYMMETRY_COUNT = 8,
};

typedef struct {
    int row, col;
} cbl_pixel_position;

/* Which pixel of an image of rows x cols the symmetry takes to (row, col). */
static inline cbl_pixel_position cbl_symmetry_source(cbl_symmetry symmetry, int rows, int cols, int row,
                                                     int col)
{
    cbl_pixel_position from = {row, col};
    if (symmetry & CBL_TRANSPOSE) from = (cbl_pixel_position){col, row};
    if (symmetry & CBL_FLIP_ROWS) from.row = rows - 1 - from.row;
    if (symmetry & CBL_FLIP_COLS) from.col = cols - 1 - from.col;
    return from;
}

/* Where the symmetry takes a window of an image of rows x cols. */
static inline cbl_window cbl_symmetry_window(cbl_symmetry symmetry, int rows, int cols, cbl_window w)
{
    if (symmetry & CBL_FLIP_ROWS) w.row = rows - w.row - w.rows;
    if (symmetry & CBL_FLIP_COLS) w.col = cols - w.col - w.cols;
    if (!(symmetry & CBL_TRANSPOSE)) return w;
    return (cbl_window){.row = w.col, .col = w.row, .rows = w.cols, .cols = w.rows};
}

/* Copies an image of rows x cols x bands under the symmetry. Its rows lie `stride` values apart in `from`,
 * and follow each other without gaps in `to`. */
static inline void cbl_symmetry_copy(float *to, const float *from, size_t stride, int rows, int cols,
                                     size_t bands, cbl_symmetry symmetry)
{
    const cbl_window result = cbl_symmetry_window(symmetry, rows, cols, (cbl_window){0, 0, rows, cols});
    for (int row = 0; row < result.rows; row++)
        for (int col = 0; col < result.cols; col++, to += bands) {
            const cbl_pixel_position at = cbl_symmetry_source(symmetry, rows, cols, row, col);
            memcpy(to, from + at.row * stride + at.col * bands, bands * sizeof *to);
        }
}
