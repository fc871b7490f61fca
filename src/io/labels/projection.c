#include "io/labels/projection.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"

cbl_bounds cbl_empty_box(void)
{
    return (cbl_bounds){INFINITY, -INFINITY, INFINITY, -INFINITY};
}

void cbl_box_widen(cbl_bounds *box, double x, double y)
{
    if (isfinite(x) && isfinite(y))
        *box = (cbl_bounds){fmin(box->left, x), fmax(box->right, x), fmin(box->low, y), fmax(box->high, y)};
}

bool cbl_boxes_meet(cbl_bounds a, cbl_bounds b)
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

static cbl_status open_frame(struct cbl_frame *frame, const cbl_cube_info *grid, cbl_error *err)
{
    static const double identity[6] = {0, 1, 0, 0, 0, 1};
    if (!grid->has_transform && grid->control.count)
        return cbl_conversion_by_control(&frame->control, &grid->control, err);
    const double *t =
        memcpy(frame->to_map, grid->has_transform ? grid->transform : identity, sizeof identity);
    const double area = t[1] * t[5] - t[2] * t[4];
    if (!isnormal(area)) return cbl_fail(err, CBL_ERR_INPUT, "a transform spans no area");
    /* Without rotation, plain division keeps the edges of pixels exact. */
    const bool is_upright = t[2] == 0 && t[4] == 0;
    const double upright[6] = {-t[0] / t[1], 1 / t[1], 0, -t[3] / t[5], 0, 1 / t[5]},
                 turned[6] = {(t[2] * t[3] - t[0] * t[5]) / area, t[5] / area,  -t[2] / area,
                              (t[0] * t[4] - t[1] * t[3]) / area, -t[4] / area, t[1] / area};
    memcpy(frame->to_pixels, is_upright ? upright : turned, sizeof upright);
    return CBL_OK;
}

cbl_status cbl_projection_open(cbl_projection *projection, const cbl_cube_info *from, const cbl_cube_info *to,
                               cbl_error *err)
{
    cbl_projection_close(projection);
    cbl_status status = open_frame(&projection->frames[0], from, err);
    if (!status) status = open_frame(&projection->frames[1], to, err);
    if (!status && cbl_crs_of(from) && cbl_crs_of(to))
        status = cbl_conversion_between(&projection->between, cbl_crs_of(from), cbl_crs_of(to), err);
    return status ? cbl_context(err, status, "it cannot be placed on the image") : CBL_OK;
}

void cbl_projection_close(cbl_projection *projection)
{
    cbl_conversion_free(projection->frames[0].control);
    cbl_conversion_free(projection->frames[1].control);
    cbl_conversion_free(projection->between);
    *projection = (cbl_projection){0};
}

bool cbl_projection_is_linear(const cbl_projection *projection)
{
    return !projection->between && !projection->frames[0].control && !projection->frames[1].control;
}

static void move_in_frame(const struct cbl_frame *frame, bool to_pixels, int count, double *x, double *y)
{
    const double *t = to_pixels ? frame->to_pixels : frame->to_map;
    if (frame->control) cbl_convert_points(frame->control, to_pixels, count, x, y);
    for (int i = 0; i < count && !frame->control; i++) {
        const double u = x[i], v = y[i];
        x[i] = t[0] + t[1] * u + t[2] * v;
        y[i] = t[3] + t[4] * u + t[5] * v;
    }
}

void cbl_project(const cbl_projection *projection, cbl_projection_direction direction, int count, double *x,
                 double *y)
{
    move_in_frame(&projection->frames[direction], false, count, x, y);
    if (projection->between) cbl_convert_points(projection->between, direction == CBL_TO_SOURCE, count, x, y);
    move_in_frame(&projection->frames[!direction], true, count, x, y);
}

cbl_bounds cbl_project_box(const cbl_projection *projection, cbl_projection_direction direction,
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
    cbl_bounds image = cbl_empty_box();
    for (int i = 0; i < CBL_COUNT(x); i++) cbl_box_widen(&image, x[i], y[i]);
    if (image.left > image.right) return image;
    const double dx = (image.right - image.left) / STEPS, dy = (image.high - image.low) / STEPS;
    return (cbl_bounds){image.left - dx, image.right + dx, image.low - dy, image.high + dy};
}
