/* Ground control points and rational polynomial coefficients (RPCs), which georeference a cube that has no
 * affine transform. */
#pragma once

#include <stdbool.h>

typedef struct {
    double col, row; /* 0, 0 is the outer corner of the first pixel */
    double x, y, z;  /* x is the longitude or the easting */
} cbl_control_point;

/* RPCs are five offsets, five scales and four polynomials of 20 terms, in the order of the RPC00B record. */
enum { CBL_RPC_ROW, CBL_RPC_COL, CBL_RPC_SCALES = 5, CBL_RPC_TERMS = 90 };

/* The arrays are borrowed, and describe the file's grid. A window or a rescaled cube shares them, so read
 * them through the functions below. */
typedef struct {
    int count;
    const cbl_control_point *points;
    const char *crs;   /* of the points, as WKT; NULL where unknown */
    const double *rpc; /* or NULL */
    /* The file's column c is at c x zoom - col on this grid, and likewise its rows. A zoom of 0 stands for 1.
     */
    double zoom, col, row;
} cbl_control;

static inline bool cbl_has_control(const cbl_control *control)
{
    return control->count || control->rpc;
}

/* Returns the control for a grid that starts at (row, col) of this one, and has `zoom` times its pixels each
 * way. */
cbl_control cbl_control_moved(const cbl_control *control, int row, int col, double zoom);
/* These give a point, and the RPCs, in the pixels of the present grid. */
cbl_control_point cbl_control_point_at(const cbl_control *control, int index);
void cbl_control_rpc(const cbl_control *control, double rpc[CBL_RPC_TERMS]);
