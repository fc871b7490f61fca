#include "imaging/warp.h"

#include "base/numbers.h"

cbl_spline cbl_spline_over(int rows, int cols, double spacing)
{
    for (;; spacing *= 1.05) {
        const double down = fmax(1, round(rows / spacing)), across = fmax(1, round(cols / spacing));
        if ((down + 2) * (across + 2) <= CBL_MAX_SPLINE_NODES)
            return (cbl_spline){(int)down + 2, (int)across + 2, .cell = {cols / across, rows / down}};
    }
}

int cbl_spline_index(const cbl_spline *spline, int row, int col)
{
    return spline->cols <= spline->rows ? row * spline->cols + col : col * spline->rows + row;
}

cbl_point cbl_spline_node_position(const cbl_spline *spline, int row, int col)
{
    return (cbl_point){(col - 0.5) * spline->cell.x, (row - 0.5) * spline->cell.y};
}

/* Along one axis, with `at` in cells: sets the weights of three nodes, and returns the first node. */
static int axis_weights(double weights[3], double at, int nodes)
{
    const int cell = at > 0 ? (int)CBL_MIN(at, nodes - 3) : 0;
    const double from_cell = at - cell, t = CBL_MAX(0, CBL_MIN(from_cell, 1)), beyond = from_cell - t;
    weights[0] = (1 - t) * ((1 - t) / 2 - beyond);
    weights[2] = t * (t / 2 + beyond);
    weights[1] = 1 - weights[0] - weights[2];
    return cell;
}

cbl_spline_terms cbl_spline_terms_at(const cbl_spline *spline, cbl_point p)
{
    double down[3], across[3];
    const int row = axis_weights(down, p.y / spline->cell.y, spline->rows);
    const int col = axis_weights(across, p.x / spline->cell.x, spline->cols);
    cbl_spline_terms terms;
    for (int i = 0; i < CBL_SPLINE_TERMS; i++) {
        terms.nodes[i] = cbl_spline_index(spline, row + i / 3, col + i % 3);
        terms.weights[i] = down[i / 3] * across[i % 3];
    }
    return terms;
}

cbl_point cbl_spline_at(const cbl_spline *spline, cbl_point p)
{
    cbl_point sum = {0, 0};
    if (!spline->rows) return sum;
    const cbl_spline_terms terms = cbl_spline_terms_at(spline, p);
    for (int i = 0; i < CBL_SPLINE_TERMS; i++) {
        sum.x += terms.weights[i] * spline->nodes[terms.nodes[i]].x;
        sum.y += terms.weights[i] * spline->nodes[terms.nodes[i]].y;
    }
    return sum;
}

void cbl_spline_set_affine(cbl_spline *spline, cbl_affine_map displacement)
{
    for (int row = 0; row < spline->rows; row++)
        for (int col = 0; col < spline->cols; col++)
            spline->nodes[cbl_spline_index(spline, row, col)] =
                cbl_affine_map_point(displacement, cbl_spline_node_position(spline, row, col));
}

static cbl_point displaced(const cbl_spline *spline, cbl_point p)
{
    const cbl_point d = cbl_spline_at(spline, p);
    return (cbl_point){p.x + d.x, p.y + d.y};
}

cbl_point cbl_warp_apply(const cbl_warp *warp, cbl_point p)
{
    return cbl_affine_map_point(warp->affine, displaced(&warp->projection, displaced(&warp->correction, p)));
}

cbl_point cbl_lattice_point(cbl_window window, int index)
{
    const int row = index / CBL_LATTICE_SIDE, col = index % CBL_LATTICE_SIDE;
    return (cbl_point){window.col + window.cols * (col + 0.5) / CBL_LATTICE_SIDE,
                       window.row + window.rows * (row + 0.5) / CBL_LATTICE_SIDE};
}

/* About the lattice's centre, the terms 1, x and y are orthogonal, so each is fitted on its own. */
cbl_affine_map cbl_warp_nearest_affine(const cbl_warp *warp, cbl_window window)
{
    if (!warp->correction.rows && !warp->projection.rows) return warp->affine;
    const cbl_point centre = cbl_window_centre(window);
    cbl_point mean = {0, 0}, across = {0, 0}, down = {0, 0}, squares = {0, 0};
    for (int i = 0; i < CBL_LATTICE_POINTS; i++) {
        const cbl_point p = cbl_lattice_point(window, i), to = cbl_warp_apply(warp, p);
        const double x = p.x - centre.x, y = p.y - centre.y;
        mean.x += to.x / CBL_LATTICE_POINTS, mean.y += to.y / CBL_LATTICE_POINTS;
        across.x += x * to.x, across.y += x * to.y;
        down.x += y * to.x, down.y += y * to.y;
        squares.x += x * x, squares.y += y * y;
    }
    const cbl_affine_map linear = {.across = {across.x / squares.x, across.y / squares.x},
                                   .down = {down.x / squares.y, down.y / squares.y}};
    return cbl_affine_through(linear, centre, mean);
}

double cbl_warp_distance(const cbl_warp *a, const cbl_warp *b, cbl_window window)
{
    double squares = 0;
    for (int i = 0; i < CBL_LATTICE_POINTS; i++) {
        const cbl_point p = cbl_lattice_point(window, i);
        squares += pow(cbl_point_distance(cbl_warp_apply(a, p), cbl_warp_apply(b, p)), 2);
    }
    return sqrt(squares / CBL_LATTICE_POINTS);
}

cbl_window cbl_window_mapped(cbl_window window, cbl_affine_map map, cbl_window bounds)
{
    const double rounding = 1e-6;
    const cbl_point centre = cbl_affine_map_point(map, cbl_window_centre(window));
    const double half_width = (fabs(map.across.x) * window.cols + fabs(map.down.x) * window.rows) / 2;
    const double half_height = (fabs(map.across.y) * window.cols + fabs(map.down.y) * window.rows) / 2;
    const double left = fmax(floor(centre.x - half_width + rounding), bounds.col);
    const double top = fmax(floor(centre.y - half_height + rounding), bounds.row);
    const double right = fmin(ceil(centre.x + half_width - rounding), bounds.col + bounds.cols);
    const double bottom = fmin(ceil(centre.y + half_height - rounding), bounds.row + bounds.rows);
    if (!(left < right && top < bottom)) return (cbl_window){0};
    return (cbl_window){(int)top, (int)left, (int)(bottom - top), (int)(right - left)};
}
