#include "io/grid_geometry.h"

#include <math.h>
#include <ogr_srs_api.h>
#include <string.h>

#include "io/gdal/scope.h"

/* How far a projection's areas may be from true. UTM's are within 0.2%. */
static const double AREA_TOLERANCE = 0.02;

/* NULL when `wkt` is none. */
static OGRSpatialReferenceH open_system(const char *wkt)
{
    OGRSpatialReferenceH system = wkt && *wkt ? OSRNewSpatialReference(wkt) : NULL;
    if (system) OSRSetAxisMappingStrategy(system, OAMS_TRADITIONAL_GIS_ORDER);
    return system;
}

/* The transform that takes the pixel at (row, col), and its next corner each way, to their places in `to`. */
static bool transform_near(const cbl_cube_info *grid, double row, double col, OGRSpatialReferenceH from,
                           OGRSpatialReferenceH to, double out[6])
{
    const double *t = grid->transform, x0 = t[0] + col * t[1] + row * t[2],
                 y0 = t[3] + col * t[4] + row * t[5];
    double x[] = {x0, x0 + t[1], x0 + t[2]}, y[] = {y0, y0 + t[4], y0 + t[5]};
    OGRCoordinateTransformationH change = from && to ? OCTNewCoordinateTransformation(from, to) : NULL;
    const bool changed = change && OCTTransform(change, 3, x, y, NULL);
    if (change) OCTDestroyCoordinateTransformation(change);
    for (int axis = 0; axis < 2; axis++, out += 3) {
        const double *v = axis ? y : x;
        out[1] = v[1] - v[0];
        out[2] = v[2] - v[0];
        out[0] = v[0] - col * out[1] - row * out[2];
    }
    return changed && isfinite(x[0] + x[1] + x[2] + y[0] + y[1] + y[2]);
}

static double determinant(const double *t)
{
    return fabs(t[1] * t[5] - t[2] * t[4]);
}

/* A square radian at latitude f covers b^2 cos f / (1 - e^2 sin^2 f)^2 of an ellipsoid. */
static double true_area(const cbl_cube_info *grid, double row, double col, OGRSpatialReferenceH system)
{
    OGRSpatialReferenceH angles = OSRCloneGeogCS(system);
    if (!angles) return NAN;
    OSRSetAxisMappingStrategy(angles, OAMS_TRADITIONAL_GIS_ORDER);
    double t[6], area = NAN;
    if (transform_near(grid, row, col, system, angles, t)) {
        const double a = OSRGetSemiMajor(angles, NULL), b = OSRGetSemiMinor(angles, NULL);
        const double radians = OSRGetAngularUnits(angles, NULL);
        const double f = radians * (t[3] + (col + 0.5) * t[4] + (row + 0.5) * t[5]);
        area = determinant(t) * pow(radians * b / (1 - (1 - b * b / (a * a)) * sin(f) * sin(f)), 2) * cos(f);
    }
    OSRRelease(angles);
    return area > 0 ? area : NAN;
}

static cbl_pixel_area area_in(const cbl_cube_info *grid, OGRSpatialReferenceH system)
{
    const double row = (grid->rows - 1) / 2.0, col = (grid->cols - 1) / 2.0;
    const double centre = OSRIsLocal(system) ? NAN : true_area(grid, row, col, system);
    if (!OSRIsGeographic(system)) {
        const double flat = determinant(grid->transform) * pow(OSRGetLinearUnits(system, NULL), 2);
        if (isnan(centre) || fabs(flat / centre - 1) < AREA_TOLERANCE) return (cbl_pixel_area){flat, 0, 0};
    }
    const double per_row = row > 0 ? (centre - true_area(grid, 0, col, system)) / row : 0;
    const double per_col = col > 0 ? (centre - true_area(grid, row, 0, system)) / col : 0;
    return (cbl_pixel_area){centre - row * per_row - col * per_col, per_row, per_col};
}

cbl_pixel_area cbl_ground_pixel_area(const cbl_cube_info *grid)
{
    cbl_pixel_area area = {NAN, 0, 0};
    if (!grid->has_transform || !grid->crs) return area;
    cbl_gdal_scope scope;
    cbl_gdal_enter(&scope, false);
    OGRSpatialReferenceH system = open_system(grid->crs);
    if (system) {
        area = area_in(grid, system);
        OSRRelease(system);
    }
    cbl_gdal_leave(&scope, CBL_OK, &(cbl_error){0});
    return area;
}

bool cbl_ground_transform(const cbl_cube_info *grid, const char *crs, double transform[6])
{
    if (!grid->has_transform) return false;
    memcpy(transform, grid->transform, sizeof grid->transform);
    if (!grid->crs || !crs) return !grid->crs && !crs;
    if (!strcmp(grid->crs, crs)) return true;
    cbl_gdal_scope scope;
    cbl_gdal_enter(&scope, false);
    OGRSpatialReferenceH from = open_system(grid->crs), to = open_system(crs);
    const bool placed = transform_near(grid, grid->rows / 2.0, grid->cols / 2.0, from, to, transform);
    if (from) OSRRelease(from);
    if (to) OSRRelease(to);
    cbl_gdal_leave(&scope, CBL_OK, &(cbl_error){0});
    return placed;
}

bool cbl_ground_to_degrees(cbl_control_point *points, int count, const char *crs)
{
    cbl_gdal_scope scope;
    cbl_gdal_enter(&scope, true);
    OGRSpatialReferenceH from = open_system(crs), to = open_system(SRS_WKT_WGS84_LAT_LONG);
    OGRCoordinateTransformationH change = from && to ? OCTNewCoordinateTransformation(from, to) : NULL;
    bool done = change;
    for (int i = 0; done && i < count; i++) done = OCTTransform(change, 1, &points[i].x, &points[i].y, NULL);
    OCTDestroyCoordinateTransformation(change);
    OSRDestroySpatialReference(from);
    OSRDestroySpatialReference(to);
    (void)cbl_gdal_leave(&scope, CBL_OK, NULL); /* `done` reports a failure */
    return done;
}
