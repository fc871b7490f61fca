/* The geometry of a georeferenced grid: the ground area of its pixels, and its position in another CRS. */
#pragma once

#include "cube/cube.h"

/* The area of a pixel in the grid's projection. If that is in degrees, or far from the true area, as
 * Mercator's is, it is the area on the ellipsoid instead. NaN for a grid that is not georeferenced. */
cbl_pixel_area cbl_ground_pixel_area(const cbl_cube_info *grid);
/* The affine transform, exact at the grid's centre, from its pixels to the reference system `crs`. False when
 * the grid has no place there. */
bool cbl_ground_transform(const cbl_cube_info *grid, const char *crs, double transform[6]);
/* From `crs` to longitude and latitude on WGS 84. False where that cannot be done. */
bool cbl_ground_to_degrees(cbl_control_point *points, int count, const char *crs);
