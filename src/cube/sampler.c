#include "cube/sampler.h"

#include <math.h>

#include "base/numbers.h"

enum {
    MAX_LATTICE_SIDE = 16, /* in windows */
    LATTICE_STRIDE = 101,  /* a prime above that, so that the steps reach every window once */
};
/* The steps of the R2 sequence: 1 / p and 1 / p^2, where the plastic number p solves p^3 = p + 1. */
static const double row_step = 0.754877666, col_step = 0.569840291;

/* The window in the scene's top left corner. */
static cbl_window corner_window(const cbl_sampler *s)
{
    cbl_window w = s->scene;
    w.rows = CBL_MIN(s->rows, w.rows);
    w.cols = CBL_MIN(s->cols, w.cols);
    return w;
}

static cbl_window spread_window(const cbl_sampler *s, int index)
{
    cbl_window w = corner_window(s);
    w.row += (int)(fmod(0.5 + row_step * index, 1) * (s->scene.rows - w.rows));
    w.col += (int)(fmod(0.5 + col_step * index, 1) * (s->scene.cols - w.cols));
    return w;
}

static int lattice_side(int length, int window)
{
    return CBL_MIN(length / window, MAX_LATTICE_SIDE);
}

int cbl_count_disjoint(cbl_window scene, int rows, int cols)
{
    return lattice_side(scene.rows, rows) * lattice_side(scene.cols, cols);
}

static cbl_window disjoint_window(const cbl_sampler *s, int index)
{
    cbl_window w = corner_window(s);
    const int down = lattice_side(s->scene.rows, w.rows), across = lattice_side(s->scene.cols, w.cols);
    const int centre = down / 2 * across + across / 2;
    const int point = (centre + index * LATTICE_STRIDE) % (down * across), row = point / across,
              col = point % across;
    w.row += (int)((s->scene.rows - w.rows) * (down > 1 ? row / (down - 1.0) : 0.5));
    w.col += (int)((s->scene.cols - w.cols) * (across > 1 ? col / (across - 1.0) : 0.5));
    return w;
}

/* On each axis, the range of possible starts is cut into equal parts, with a window in the middle of each. */
static cbl_window grid_window(const cbl_sampler *s, int index)
{
    const int64_t parts = lround(sqrt(s->tries));
    cbl_window w = corner_window(s);
    w.row += (int)((s->scene.rows - w.rows) * (2 * (index / parts) + 1) / (2 * parts));
    w.col += (int)((s->scene.cols - w.cols) * (2 * (index % parts) + 1) / (2 * parts));
    return w;
}

/* Selection sampling (Knuth's Algorithm S): each tile is taken with the chance draws_left / tiles_left. */
static bool next_random_tile(cbl_sampler *s, cbl_window *window)
{
    cbl_tile_draw *draw = s->draw;
    while (cbl_window_next(&s->tile, s->scene, s->rows, s->cols)) {
        if (cbl_random_uniform(&draw->random) * draw->tiles_left-- >= (double)draw->draws_left) continue;
        draw->draws_left--;
        *window = s->tile;
        return true;
    }
    return false;
}

static bool next_search_tile(cbl_sampler *s, cbl_window *window)
{
    const bool has_begun = s->tile.rows > 0;
    if (!s->search_cols || (s->accepted && !has_begun)) return false;
    if (!cbl_window_next(&s->tile, s->scene, s->rows, s->search_cols)) return false;
    *window = s->tile;
    return true;
}

bool cbl_sampler_next(cbl_sampler *s, cbl_window *window)
{
    if (s->wanted && s->accepted >= s->wanted) return false;
    if (s->order == CBL_SAMPLE_RANDOM) return next_random_tile(s, window);
    if (s->tried == s->tries) return next_search_tile(s, window);
    const int index = s->tried++;
    if (s->order == CBL_SAMPLE_SPREAD)
        *window = spread_window(s, index);
    else if (s->order == CBL_SAMPLE_DISJOINT)
        *window = disjoint_window(s, index);
    else
        *window = grid_window(s, index);
    return true;
}

double cbl_count_tiles(cbl_window scene, int rows, int cols)
{
    return (double)cbl_divide_up(scene.rows, rows) * (double)cbl_divide_up(scene.cols, cols);
}
