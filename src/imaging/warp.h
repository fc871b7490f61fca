/* Smooth maps from one image's pixels to another's: an affine map, and displacements that are splines. */
#pragma once

#include "cube/cube.h"
#include "imaging/affine.h"

enum { CBL_MAX_SPLINE_NODES = 400, CBL_SPLINE_TERMS = 9 };

/* A displacement that is a uniform quadratic B-spline over an image, and continues in straight lines beyond
 * it. Nodes that follow an affine map give that map exactly. A zeroed spline displaces nothing. */
typedef struct {
    int rows, cols; /* of nodes, of which the first and the last lie half a cell outside the image */
    cbl_point cell; /* the distance between nodes */
    cbl_point nodes[CBL_MAX_SPLINE_NODES];
} cbl_spline;

/* The nodes that count at one point, and their weights. */
typedef struct {
    int nodes[CBL_SPLINE_TERMS];
    double weights[CBL_SPLINE_TERMS];
} cbl_spline_terms;

/* A spline of zeros over an image of rows x cols. Its cells are about `spacing` pixels wide, or wider if they
 * would be too many. */
cbl_spline cbl_spline_over(int rows, int cols, double spacing);
/* Nodes are numbered along the shorter side first, which keeps neighbours close in a matrix. */
int cbl_spline_index(const cbl_spline *spline, int row, int col);
cbl_point cbl_spline_node_position(const cbl_spline *spline, int row, int col);
cbl_spline_terms cbl_spline_terms_at(const cbl_spline *spline, cbl_point p);
cbl_point cbl_spline_at(const cbl_spline *spline, cbl_point p);
/* Makes the displacement at every point p equal to displacement(p). */
void cbl_spline_set_affine(cbl_spline *spline, cbl_affine_map displacement);

/* A point is displaced by `correction`, then by `projection`, and then goes through `affine`. */
typedef struct {
    cbl_spline correction; /* what registration has found */
    cbl_spline projection; /* what is not affine in the change between two reference systems */
    cbl_affine_map affine;
} cbl_warp;

cbl_point cbl_warp_apply(const cbl_warp *warp, cbl_point p);
/* The affine map that is nearest to the warp over a window, by least squares. */
cbl_affine_map cbl_warp_nearest_affine(const cbl_warp *warp, cbl_window window);
/* The RMS over a window of the distance between where two warps take a point. */
double cbl_warp_distance(const cbl_warp *a, const cbl_warp *b, cbl_window window);

/* The lattice of points, the centres of equal cells, that stands for a window in such sums. */
enum { CBL_LATTICE_SIDE = 12, CBL_LATTICE_POINTS = CBL_LATTICE_SIDE * CBL_LATTICE_SIDE };
cbl_point cbl_lattice_point(cbl_window window, int index);

static inline cbl_point cbl_window_centre(cbl_window window)
{
    return (cbl_point){window.col + window.cols / 2.0, window.row + window.rows / 2.0};
}

/* The pixels of `bounds` that the bounding box of a window's image touches. It may be empty, with no rows or
 * no columns. */
cbl_window cbl_window_mapped(cbl_window window, cbl_affine_map map, cbl_window bounds);
