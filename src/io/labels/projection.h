/* Coordinates between two frames, each a CRS or the pixels of a grid. */
#pragma once

#include "io/crs.h"

typedef struct {
    double left, right, low, high;
} cbl_bounds;

/* Holds nothing, until it is widened. */
cbl_bounds cbl_empty_bounds(void);
void cbl_bounds_extend(cbl_bounds *box, double x, double y);
bool cbl_bounds_intersect(cbl_bounds a, cbl_bounds b);
static inline cbl_bounds cbl_bounds_of_window(cbl_window w)
{
    return (cbl_bounds){w.col, w.col + w.cols, w.row, w.row + w.rows};
}

/* Whether a transform or control points place the grid, and the CRS that they do it in. */
bool cbl_has_position(const cbl_cube_info *grid);
const char *cbl_crs_of(const cbl_cube_info *grid);

/* A zeroed projection is closed. Frame 0 is where coordinates come from, and frame 1 where they go. */
typedef struct {
    struct cbl_coordinate_system {
        double to_map[6], to_pixels[6];
        cbl_conversion *control; /* in place of those */
    } systems[2];
    cbl_conversion *between; /* NULL where the frames share a CRS */
} cbl_projection;

typedef enum { CBL_TO_TARGET, CBL_TO_SOURCE } cbl_projection_direction;

/* A grid without a position stands for plain coordinates in its CRS. Where either has no CRS, it is the
 * other's. */
cbl_status cbl_projection_open(cbl_projection *projection, const cbl_cube_info *from, const cbl_cube_info *to,
                               cbl_error *err);
void cbl_projection_close(cbl_projection *projection);
bool cbl_projection_is_linear(const cbl_projection *projection);
/* In place; x is the longitude or the easting. A point that has no image is not finite afterwards. */
void cbl_project(const cbl_projection *projection, cbl_projection_direction direction, int count, double *x,
                 double *y);
/* Holds the image of the box, with a tenth to spare on each side. */
cbl_bounds cbl_project_bounds(const cbl_projection *projection, cbl_projection_direction direction,
                              cbl_bounds box);
