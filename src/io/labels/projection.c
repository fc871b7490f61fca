#include "io/labels/projection.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"

cbl_bounds cbl_empty_bounds(void)
{
    return (cbl_bounds){.left = INFINITY, .right = -INFINITY, .low = INFINITY, .high = -INFINITY};
}

void cbl_bounds_extend(cbl_bounds *box, double x, double y)
{
    if (isfinite(x) && isfinite(y))
        *box = (cbl_bounds){.left = fmin(box->left, x),
                            .right = fmax(box->right, x),
                            .low = fmin(box->low, y),
                            .high = fmax(box->high, y)};
}

bool cbl_bounds_intersect(cbl_bounds a, cbl_bounds b)
{
    return a.left <= b.right && b.left <= a.right && a.low <= b.high && b.low <= a.high;
}

bool cbl_has_position(const cbl_cube_info *grid)
{
    return grid->has_transform || grid->control.count;
}

const char *cbl_crs_of(const cbl_cube_info *grid)
{
    return grid->has_transform || !grid->control.count ? grid->crs : grid->control.crs;
}

static cbl_status open_system(struct cbl_coordinate_system *system, const cbl_cube_info *grid, cbl_error *err)
{
    static const double identity[6] = {0, 1, 0, 0, 0, 1};
    if (!grid->has_transform && grid->control.count)
        return cbl_crs_conversion_by_control(&system->control, &grid->control, err);
    const double *t =
        memcpy(system->to_map, grid->has_transform ? grid->transform : identity, sizeof identity);
    const double area = t[1] * t[5] - t[2] * t[4];
    if (!isnormal(area)) return cbl_fail(err, CBL_ERR_INPUT, "a transform spans no area");
    /* Without rotation, plain division keeps the edges of pixels exact. */
    const bool is_upright = t[2] == 0 && t[4] == 0;
    const double upright[6] = {-t[0] / t[1], 1 / t[1], 0, -t[3] / t[5], 0, 1 / t[5]},
                 turned[6] = {(t[2] * t[3] - t[0] * t[5]) / area, t[5] / area,  -t[2] / area,
                              (t[0] * t[4] - t[1] * t[3]) / area, -t[4] / area, t[1] / area};
    memcpy(system->to_pixels, is_upright ? upright : turned, sizeof upright);
    return CBL_OK;
}

cbl_status cbl_projection_open(cbl_projection *projection, const cbl_cube_info *from, const cbl_cube_info *to,
                               cbl_error *err)
{
    cbl_projection_close(projection);
    cbl_status status = open_system(&projection->systems[0], from, err);
    if (!status) status = open_system(&projection->systems[1], to, err);
    if (!status && cbl_crs_of(from) && cbl_crs_of(to))
        status = cbl_crs_conversion_between(&projection->between, cbl_crs_of(from), cbl_crs_of(to), err);
    return status ? cbl_context(err, status, "it cannot be placed on the image") : CBL_OK;
}

void cbl_projection_close(cbl_projection *projection)
{
    cbl_crs_conversion_free(projection->systems[0].control);
    cbl_crs_conversion_free(projection->systems[1].control);
    cbl_crs_conversion_free(projection->between);
    *projection = (cbl_projection){0};
}

bool cbl_projection_is_linear(const cbl_projection *projection)
{
    return !projection->between && !projection->systems[0].control && !projection->systems[1].control;
}

static void transform_points(const struct cbl_coordinate_system *system, bool to_pixels, int count, double *x,
                             double *y)
{
    const double *t = to_pixels ? system->to_pixels : system->to_map;
    if (system->control) {
        cbl_convert_points(system->control, to_pixels, count, x, y);
        return;
    }
    for (int i = 0; i < count; i++) {
        const double u = x[i], v = y[i];
        x[i] = t[0] + t[1] * u + t[2] * v;
        y[i] = t[3] + t[4] * u + t[5] * v;
    }
}

void cbl_project(const cbl_projection *projection, cbl_projection_direction direction, int count, double *x,
                 double *y)
{
    transform_points(&projection->systems[direction], false, count, x, y);
    if (projection->between) cbl_convert_points(projection->between, direction == CBL_TO_SOURCE, count, x, y);
    transform_points(&projection->systems[!direction], true, count, x, y);
}

cbl_bounds cbl_project_bounds(const cbl_projection *projection, cbl_projection_direction direction,
                              cbl_bounds box)
{
    enum { STEPS = 10, SIDE = STEPS + 1 };
    double x[SIDE * SIDE], y[SIDE * SIDE];
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++) {
            x[i * SIDE + j] = box.left + (box.right - box.left) * j / STEPS;
            y[i * SIDE + j] = box.low + (box.high - box.low) * i / STEPS;
        }
    cbl_project(projection, direction, CBL_COUNT(x), x, y);
    cbl_bounds image = cbl_empty_bounds();
    for (int i = 0; i < CBL_COUNT(x); i++) cbl_bounds_extend(&image, x[i], y[i]);
    if (image.left > image.right) return image;
    const double dx = (image.right - image.left) / STEPS, dy = (image.high - image.low) / STEPS;
    return (cbl_bounds){
        .left = image.left - dx, .right = image.right + dx, .low = image.low - dy, .high = image.high + dy};
}
