#include "io/plain_crs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define UTM_NAME "PROJCS[\"WGS 84 / UTM zone "

const char *cbl_plain_crs_from_code(int code, cbl_pool *pool)
{
    const int zone = code % 100;
    const bool is_north = code - zone == 32600, is_south = code - zone == 32700;
    if (code == 4326) return CBL_WGS84;
    if ((!is_north && !is_south) || zone < 1 || zone > 60) return NULL;
    return cbl_pool_printf(pool,
                           UTM_NAME
                           "%d%c\"," CBL_WGS84_BASE ",PROJECTION[\"Transverse_Mercator\"],"
                           "PARAMETER[\"latitude_of_origin\",0],PARAMETER[\"central_meridian\",%d],"
                           "PARAMETER[\"scale_factor\",0.9996],PARAMETER[\"false_easting\",500000],"
                           "PARAMETER[\"false_northing\",%d],UNIT[\"metre\",1,AUTHORITY[\"EPSG\",\"9001\"]],"
                           "AXIS[\"Easting\",EAST],AXIS[\"Northing\",NORTH],AUTHORITY[\"EPSG\",\"%d\"]]",
                           zone, is_north ? 'N' : 'S', 6 * zone - 183, is_north ? 0 : 10000000, code);
}

/* Text that is no known code is kept as it is, so that a later conversion can report that GDAL is missing. */
const char *cbl_plain_crs_from_text(const char *text, cbl_pool *pool)
{
    char *end;
    const long code = strtol(text + (strncasecmp(text, "EPSG:", 5) ? 0 : 5), &end, 10);
    const char *known = !*end && code > 0 && code < 1000000 ? cbl_plain_crs_from_code((int)code, pool) : NULL;
    return known ? known : cbl_pool_printf(pool, "%s", text);
}

bool cbl_plain_crs_is_geographic(const char *crs)
{
    return crs && !strncmp(crs, "GEOG", 4);
}

static bool is_in_utm(const cbl_cube_info *grid)
{
    return grid->has_transform && grid->crs && !strncmp(grid->crs, UTM_NAME, strlen(UTM_NAME));
}

cbl_area_mesh cbl_plain_ground_area_mesh(const cbl_cube_info *grid)
{
    const double *t = grid->transform;
    return (cbl_area_mesh){.uniform = is_in_utm(grid) ? fabs(t[1] * t[5] - t[2] * t[4]) : NAN};
}

cbl_ground_scale cbl_plain_ground_scale_of(const cbl_cube_info *grid)
{
    const double *t = grid->transform;
    return (cbl_ground_scale){.metres_per_col = is_in_utm(grid) ? hypot(t[1], t[4]) : NAN, .north = NAN};
}

bool cbl_plain_ground_transform(const cbl_cube_info *grid, const char *crs, double transform[6])
{
    memcpy(transform, grid->transform, sizeof grid->transform);
    return grid->has_transform && (grid->crs && crs ? !strcmp(grid->crs, crs) : grid->crs == crs);
}
