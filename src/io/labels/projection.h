/* Converts coordinates between two systems, each of which is a CRS or the pixels of a grid. */
#pragma once

#include "io/crs.h"

typedef struct {
    double left, right, low, high;
} cbl_bounds;

/* Bounds that contain nothing, until they are extended. */
cbl_bounds cbl_empty_bounds(void);
void cbl_bounds_extend(cbl_bounds *box, double x, double y);
bool cbl_bounds_intersect(cbl_bounds a, cbl_bounds b);
static inline cbl_bounds cbl_bounds_of_window(cbl_window w)
{
    return (cbl_bounds){.left = w.col, .right = w.col + w.cols, .low = w.row, .high = w.row + w.rows};
}

/* Whether a transform or control points give the grid a map position, and the CRS of that position. */
bool cbl_has_position(const cbl_cube_info *grid);
const char *cbl_crs_of(const cbl_cube_info *grid);

/* Coordinates go from systems[0] to systems[1]. A zeroed projection is safe to close. */
typedef struct {
    struct cbl_coordinate_system {
        double to_map[6], to_pixels[6];
        cbl_crs_conversion *control; /* if not NULL, it replaces the two transforms */
    } systems[2];
    cbl_crs_conversion *between; /* NULL if the two systems share a CRS */
} cbl_projection;

typedef enum { CBL_TO_TARGET, CBL_TO_SOURCE } cbl_projection_direction;

/* A grid without a position stands for plain coordinates in its CRS. If only one of the two has a CRS, both
 * are taken to be in it. */
cbl_status cbl_projection_open(cbl_projection *projection, const cbl_cube_info *from, const cbl_cube_info *to,
                               cbl_error *err);
void cbl_projection_close(cbl_projection *projection);
bool cbl_projection_is_linear(const cbl_projection *projection);
/* Converts in place; x is the longitude or the easting. A point that cannot be converted ends up not finite.
 */
void cbl_project(const cbl_projection *projection, cbl_projection_direction direction, int count, double *x,
                 double *y);
/* Bounds that contain the projected box, with a tenth to spare on each side. */
cbl_bounds cbl_project_bounds(const cbl_projection *projection, cbl_projection_direction direction,
                              cbl_bounds box);
