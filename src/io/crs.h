/* Coordinate reference systems, as WKT, and the conversions between them. */
#pragma once

#include "cube/cube.h"

/* WGS 84 as GDAL spells it, by itself and within a projected CRS. */
#define CBL_WGS84_TERMS                                                                                      \
    "GEOGCS[\"WGS 84\",DATUM[\"WGS_1984\",SPHEROID[\"WGS 84\",6378137,298.257223563,"                        \
    "AUTHORITY[\"EPSG\",\"7030\"]],AUTHORITY[\"EPSG\",\"6326\"]],PRIMEM[\"Greenwich\",0,AUTHORITY[\"EPSG\"," \
    "\"8901\"]],"                                                                                            \
    "UNIT[\"degree\",0.0174532925199433,AUTHORITY[\"EPSG\",\"9122\"]],"
#define CBL_WGS84                                                                                            \
    CBL_WGS84_TERMS "AXIS[\"Latitude\",NORTH],AXIS[\"Longitude\",EAST],AUTHORITY[\"EPSG\",\"4326\"]]"
#define CBL_WGS84_BASE CBL_WGS84_TERMS "AUTHORITY[\"EPSG\",\"4326\"]]"

/* NULL for an unknown EPSG code. */
const char *cbl_crs_from_code(int code, cbl_pool *pool);
/* From a code such as EPSG:4326, a PROJ string or WKT. NULL if it is none of them. */
const char *cbl_crs_from_text(const char *text, cbl_pool *pool);
bool cbl_crs_is_geographic(const char *crs);

/* Converts points from one CRS to another, or between a grid's pixels and the CRS of its control points. */
typedef struct cbl_crs_conversion cbl_crs_conversion;

/* Leaves *conversion NULL if the two systems are the same. On failure, the message is only a clause that
 * gives the cause. */
cbl_status cbl_crs_conversion_between(cbl_crs_conversion **conversion, const char *from, const char *to,
                                      cbl_error *err);
/* Converts from pixels to the control points' CRS. */
cbl_status cbl_crs_conversion_by_control(cbl_crs_conversion **conversion, const cbl_control *control,
                                         cbl_error *err);
/* Converts in place; x is the longitude or the easting. A point that cannot be converted ends up not finite.
 */
void cbl_convert_points(const cbl_crs_conversion *conversion, bool backwards, int count, double *x,
                        double *y);
void cbl_crs_conversion_free(cbl_crs_conversion *conversion);
