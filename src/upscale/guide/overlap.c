#include "upscale/guide/overlap.h"

#include <math.h>

/* In the guide's pixels: how far the two grids may drift apart over the cube, and what counts as rounding. */
static const double max_drift = 0.5, rounding = 1e-3;

/* Like `degrade`, this allows rows and columns that do not fill a block, at the bottom and right. */
static int scale_of_sizes(const cbl_cube_info *cube, int rows, int cols)
{
    int scale = (int)fmin(floor((double)rows / cube->rows), floor((double)cols / cube->cols));
    return scale && rows / scale == cube->rows && cols / scale == cube->cols ? scale : 0;
}

static cbl_status check_scale(double scale, const cbl_source *cube, const cbl_source *guide, cbl_error *err)
{
    if (scale < 2)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "%s is not sharper than %s; a guide needs at least twice the pixels each way",
                        guide->name, cube->name);
    if (scale > CBL_MAX_SCALE)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "%s has %.0f times the pixels of %s each way, and the limit is %d; reduce it first",
                        guide->name, scale, cube->name, CBL_MAX_SCALE);
    return CBL_OK;
}

static cbl_status by_sizes(cbl_guide_placement *placement, const cbl_source *cube, const cbl_source *guide,
                           cbl_error *err)
{
    const cbl_cube_info *c = &cube->info, *g = &guide->info;
    placement->scale = scale_of_sizes(c, g->rows, g->cols);
    if (placement->scale || (g->rows <= c->rows && g->cols <= c->cols))
        return check_scale(placement->scale, cube, guide, err);
    return cbl_fail(err, CBL_ERR_INPUT, "%s has %d x %d pixels, %.4g x %.4g times those of %s; %s",
                    guide->name, g->rows, g->cols, (double)g->rows / c->rows, (double)g->cols / c->cols,
                    cube->name,
                    scale_of_sizes(c, g->cols, g->rows) > 1
                        ? "it seems to be transposed or turned by a quarter"
                        : "crop or resample it to one whole multiple, or georeference both");
}

/* The transform from the cube's pixels to the guide's. */
static void pixel_transform(double *m, const double *cube, const double *guide)
{
    double determinant = guide[1] * guide[5] - guide[2] * guide[4];
    for (int i = 0; i < 3; i++) {
        double x = cube[i] - (i ? 0 : guide[0]), y = cube[3 + i] - (i ? 0 : guide[3]);
        m[i] = (guide[5] * x - guide[2] * y) / determinant;
        m[3 + i] = (guide[1] * y - guide[4] * x) / determinant;
    }
}

/* Along one axis, finds the cube's pixels that lie inside the guide. `corner` is where the cube starts in the
 * guide, and moves to the first of those pixels. False if there are none. */
static bool find_covered(int *first, int *count, double *corner, int scale, int guide_length)
{
    double from = fmax(0, ceil((-*corner - max_drift) / scale));
    double to = fmin(*count, floor((guide_length - *corner + max_drift) / scale));
    if (!(from < to)) return false;
    *first = (int)from;
    *count = (int)(to - from);
    *corner += from * scale;
    if (fabs(*corner - round(*corner)) < rounding) *corner = round(*corner);
    return true;
}

static cbl_status by_position(cbl_window *window, cbl_guide_placement *placement, const cbl_source *cube,
                              const cbl_source *guide, const double *transform, cbl_error *err)
{
    static const char remedy[] = "resample it with gdalwarp to a grid that divides the cube's pixels evenly";
    const cbl_cube_info *c = &cube->info;
    double m[6];
    pixel_transform(m, c->transform, transform);
    double across = hypot(m[1], m[4]), down = hypot(m[2], m[5]), scale = round(across);
    double rows = fmin(c->rows, guide->info.rows / down), cols = fmin(c->cols, guide->info.cols / across);
    if (across > 1 && !(fabs(across - scale) * cols <= max_drift && fabs(down - scale) * rows <= max_drift))
        return cbl_fail(err, CBL_ERR_INPUT,
                        "the pixels of %s are %.6g x %.6g times those of %s, not one whole number; %s",
                        cube->name, down, across, guide->name, remedy);
    CBL_TRY(check_scale(across > 1 ? scale : 0, cube, guide, err));
    if (!(m[1] > 0 && m[5] > 0 && fabs(m[2]) * rows <= max_drift && fabs(m[4]) * cols <= max_drift))
        return cbl_fail(err, CBL_ERR_INPUT, "the grid of %s is %s against that of %s; %s", guide->name,
                        m[1] * m[5] < m[2] * m[4] ? "flipped" : "rotated", cube->name, remedy);
    *placement = (cbl_guide_placement){(int)scale, .row = m[3], .col = m[0]};
    if (find_covered(&window->row, &window->rows, &placement->row, placement->scale, guide->info.rows) &&
        find_covered(&window->col, &window->cols, &placement->col, placement->scale, guide->info.cols))
        return CBL_OK;
    return cbl_fail(err, CBL_ERR_INPUT, "%s and %s do not overlap on the ground", guide->name, cube->name);
}

cbl_status cbl_find_overlap(cbl_window *window, cbl_guide_placement *placement, const cbl_source *cube,
                            const cbl_source *guide, const double *transform, cbl_error *err)
{
    *window = cbl_whole_window(&cube->info);
    *placement = (cbl_guide_placement){0};
    return transform ? by_position(window, placement, cube, guide, transform, err)
                     : by_sizes(placement, cube, guide, err);
}
