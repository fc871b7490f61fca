/* Points are converted by the transformers of GDAL's warper. As the warper does, we convert only a few, and
 * interpolate between them. */
#include "io/overlay.h"

#include <string.h>

#include "base/numbers.h"
#include "io/crs.h"

/* The most points that are tried along a side of a grid. */
enum { MAX_SIDE_POINTS = 1 << 14 };
/* A pixel is inside the other grid if it sticks out by no more than this many of that grid's pixels. */
static const double overhang = 0.5;
/* A smaller departure from an affine map, in the other grid's pixels, is rounding. */
static const double rounding = 1e-3;

/* The way from a grid's pixels to the ground. */
typedef struct {
    const cbl_cube_info *grid;
    const char *crs;
    cbl_affine_map transform;
    cbl_crs_conversion *control; /* replaces the transform */
} ground_link;

typedef struct {
    ground_link ends[2];
    cbl_crs_conversion *between; /* NULL if they share a reference system */
    cbl_affine_map error;        /* in the second grid's pixels */
} chain;

static cbl_status open_link(ground_link *link, const cbl_cube_info *grid, cbl_error *err)
{
    const double *t = grid->transform;
    *link = (ground_link){.grid = grid,
                          .crs = grid->has_transform ? grid->crs : grid->control.crs,
                          .transform = {{t[0], t[3]}, {t[1], t[4]}, {t[2], t[5]}}};
    return grid->has_transform ? CBL_OK : cbl_crs_conversion_by_control(&link->control, &grid->control, err);
}

static cbl_point follow(const ground_link *link, bool to_pixels, cbl_point p)
{
    if (!link->control)
        return cbl_affine_map_point(to_pixels ? cbl_affine_inverse(link->transform) : link->transform, p);
    cbl_convert_points(link->control, to_pixels, 1, &p.x, &p.y);
    return p;
}

/* From the pixels of the grid at end `from` to those of the other. The result may not be finite. */
static cbl_point convert(const chain *c, int from, cbl_point p)
{
    p = follow(&c->ends[from], false, from ? cbl_affine_map_point(cbl_affine_inverse(c->error), p) : p);
    if (c->between) cbl_convert_points(c->between, from, 1, &p.x, &p.y);
    p = follow(&c->ends[1 - from], true, p);
    return from ? p : cbl_affine_map_point(c->error, p);
}

static bool lies_in(const cbl_cube_info *grid, cbl_point p, double slack)
{
    return p.x >= -slack && p.x <= grid->cols + slack && p.y >= -slack && p.y <= grid->rows + slack;
}

typedef struct {
    cbl_point low, high;
} box;

/* Extends the box, which is in the first grid's pixels, to the points on one grid's outline that lie in both
 * grids. The other grid's outline is first moved out by the overhang. */
static void add_outline(box *b, const chain *c, int end)
{
    const cbl_cube_info *grid = c->ends[end].grid;
    const double out = end ? overhang + rounding : 0;
    for (int side = 0; side < 4; side++) {
        const bool runs_across = side < 2;
        const int length = runs_across ? grid->cols : grid->rows, steps = CBL_MIN(length, MAX_SIDE_POINTS);
        const double level = side % 2 ? (runs_across ? grid->rows : grid->cols) + out : -out;
        for (int i = 0; i <= steps; i++) {
            const double along = (length + 2 * out) * i / steps - out;
            const cbl_point here = runs_across ? (cbl_point){along, level} : (cbl_point){level, along};
            const cbl_point there = convert(c, end, here), p = end ? there : here;
            if (!lies_in(c->ends[1 - end].grid, there, end ? 0 : overhang + rounding)) continue;
            b->low = (cbl_point){fmin(b->low.x, p.x), fmin(b->low.y, p.y)};
            b->high = (cbl_point){fmax(b->high.x, p.x), fmax(b->high.y, p.y)};
        }
    }
}

static cbl_window find_window(const chain *c)
{
    const double slack = 1e-9;
    box b = {{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
    add_outline(&b, c, 0);
    add_outline(&b, c, 1);
    const double left = ceil(b.low.x - slack), top = ceil(b.low.y - slack);
    const double right = floor(b.high.x + slack), bottom = floor(b.high.y + slack);
    if (!(left < right && top < bottom)) return (cbl_window){0};
    return (cbl_window){(int)top, (int)left, (int)(bottom - top), (int)(right - left)};
}

static cbl_point convert_in(const chain *c, cbl_window window, double x, double y)
{
    return convert(c, 0, (cbl_point){window.col + x, window.row + y});
}

/* The affine map that agrees with the conversion at the window's centre, and across its middle. */
static cbl_affine_map find_affine(const chain *c, cbl_window w)
{
    const cbl_point centre = {w.cols / 2.0, w.rows / 2.0};
    const cbl_point left = convert_in(c, w, 0, centre.y), right = convert_in(c, w, w.cols, centre.y);
    const cbl_point top = convert_in(c, w, centre.x, 0), bottom = convert_in(c, w, centre.x, w.rows);
    const cbl_affine_map linear = {.across = {(right.x - left.x) / w.cols, (right.y - left.y) / w.cols},
                                   .down = {(bottom.x - top.x) / w.rows, (bottom.y - top.y) / w.rows}};
    return cbl_affine_through(linear, centre, convert_in(c, w, centre.x, centre.y));
}

/* Sets the spline to what the affine map leaves. A node takes the value at its own place, less an eighth of
 * the second difference each way, which reproduces any quadratic. Returns the largest displacement. */
static double find_projection(cbl_warp *warp, const chain *c, cbl_window w)
{
    static const struct {
        double x, y, weight;
    } stencil[] = {{0, 0, 3}, {-0.5, 0, -0.5}, {0.5, 0, -0.5}, {0, -0.5, -0.5}, {0, 0.5, -0.5}};
    const cbl_affine_map back = cbl_affine_inverse(warp->affine);
    cbl_spline *spline = &warp->projection;
    *spline = cbl_spline_over(w.rows, w.cols, 1);
    double largest = 0;
    for (int i = 0; i < spline->rows * spline->cols; i++) {
        const int row = i / spline->cols, col = i % spline->cols;
        const cbl_point at = cbl_spline_node_position(spline, row, col);
        cbl_point *node = &spline->nodes[cbl_spline_index(spline, row, col)];
        for (int s = 0; s < CBL_COUNT(stencil); s++) {
            const cbl_point p = {at.x + stencil[s].x * spline->cell.x, at.y + stencil[s].y * spline->cell.y};
            const cbl_point q = cbl_affine_map_point(back, convert_in(c, w, p.x, p.y));
            node->x += stencil[s].weight * (q.x - p.x);
            node->y += stencil[s].weight * (q.y - p.y);
        }
        const double length = hypot(node->x, node->y);
        if (!isfinite(length)) return NAN;
        largest = fmax(largest, length);
    }
    return largest;
}

static cbl_status overlay(cbl_window *window, cbl_warp *warp, chain *c, const cbl_cube_info *grid,
                          const cbl_cube_info *other, cbl_error *err)
{
    CBL_TRY(open_link(&c->ends[0], grid, err));
    CBL_TRY(open_link(&c->ends[1], other, err));
    const char *from = c->ends[0].crs, *to = c->ends[1].crs;
    if (from && to && strcmp(from, to) != 0) CBL_TRY(cbl_crs_conversion_between(&c->between, from, to, err));
    *window = find_window(c);
    if (!window->rows) return CBL_OK;
    *warp = (cbl_warp){.affine = find_affine(c, *window)};
    const double departure = find_projection(warp, c, *window) * cbl_affine_zoom(warp->affine);
    if (!isfinite(departure))
        return cbl_fail(err, CBL_ERR_INPUT, "part of the ground has no place in their reference systems");
    if (departure < rounding) warp->projection = (cbl_spline){0};
    return CBL_OK;
}

cbl_status cbl_overlay(cbl_window *window, cbl_warp *warp, const cbl_cube_info *grid,
                       const cbl_cube_info *other, cbl_affine_map error, cbl_error *err)
{
    chain c = {.error = error};
    const cbl_status status = overlay(window, warp, &c, grid, other, err);
    cbl_crs_conversion_free(c.ends[0].control);
    cbl_crs_conversion_free(c.ends[1].control);
    cbl_crs_conversion_free(c.between);
    return status;
}
