#include "cube/cube.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

cbl_window cbl_window_grow(cbl_window window, int margin, cbl_window bounds)
{
    int top = CBL_MAX(window.row - margin, bounds.row);
    int left = CBL_MAX(window.col - margin, bounds.col);
    int bottom = CBL_MIN(window.row + window.rows + margin, bounds.row + bounds.rows);
    int right = CBL_MIN(window.col + window.cols + margin, bounds.col + bounds.cols);
    return (cbl_window){top, left, bottom - top, right - left};
}

bool cbl_window_next(cbl_window *part, cbl_window whole, int rows, int cols)
{
    int row = whole.row, col = whole.col;
    int bottom = whole.row + whole.rows, right = whole.col + whole.cols;
    if (part->rows) {
        bool wraps = part->col + part->cols == right;
        row = wraps ? part->row + part->rows : part->row;
        col = wraps ? whole.col : part->col + part->cols;
    }
    *part = (cbl_window){row, col, CBL_MIN(rows, bottom - row), CBL_MIN(cols, right - col)};
    return row < bottom;
}

cbl_status cbl_tile_alloc(cbl_tile *tile, cbl_pool *pool, cbl_window window, int bands, cbl_error *err)
{
    size_t pixels = cbl_window_pixels(window);
    *tile = (cbl_tile){.window = window,
                       .bands = bands,
                       .values = cbl_pool_alloc(pool, pixels, bands * sizeof(float)),
                       .valid = CBL_NEW(pool, bool, pixels)};
    return tile->values && tile->valid ? CBL_OK : cbl_out_of_memory(err);
}

void cbl_tile_copy_window(const cbl_tile *to, const cbl_tile *from, cbl_window window)
{
    for (int row = window.row; row < window.row + window.rows; row++)
        memcpy(cbl_tile_pixel(to, row, window.col), cbl_tile_pixel(from, row, window.col),
               sizeof(float) * window.cols * from->bands);
}

void cbl_tile_copy_bands(const cbl_tile *to, const cbl_tile *from, cbl_window window, int count)
{
    for (int row = window.row; row < window.row + window.rows; row++)
        for (int col = window.col; col < window.col + window.cols; col++)
            memcpy(cbl_tile_pixel(to, row, col), cbl_tile_pixel(from, row, col), count * sizeof(float));
}

bool cbl_wavelengths_rise(const cbl_cube_info *info)
{
    if (!info->wavelengths) return true;
    for (int b = 1; b < info->bands; b++)
        if (info->wavelengths[b] < info->wavelengths[b - 1]) return false;
    return true;
}

typedef struct {
    double wavelength;
    int tie_break, band;
} band_key;

static int compare_bands(const void *first, const void *second)
{
    const band_key *a = first, *b = second;
    if (a->wavelength != b->wavelength) return a->wavelength < b->wavelength ? -1 : 1;
    return a->tie_break - b->tie_break;
}

int *cbl_bands_by_wavelength(const double *wavelengths, int bands, cbl_pool *pool)
{
    band_key *keys = CBL_NEW(pool, band_key, bands);
    int *order = CBL_NEW(pool, int, bands);
    if (!keys || !order) return NULL;
    bool falls = wavelengths && wavelengths[0] > wavelengths[bands - 1];
    for (int b = 0; b < bands; b++) keys[b] = (band_key){wavelengths ? wavelengths[b] : 0, falls ? -b : b, b};
    qsort(keys, bands, sizeof *keys, compare_bands);
    for (int b = 0; b < bands; b++) order[b] = keys[b].band;
    return order;
}

cbl_cube_info cbl_cube_rescaled(const cbl_cube_info *info, int up, int down)
{
    /* A side past the limit stays just past it, so that it is refused and does not overflow. */
    cbl_cube_info rescaled = *info;
    rescaled.rows = (int)CBL_MIN((int64_t)info->rows * up / down, CBL_MAX_SIDE + 1);
    rescaled.cols = (int)CBL_MIN((int64_t)info->cols * up / down, CBL_MAX_SIDE + 1);
    for (int term = 0; term < 6; term++) {
        bool is_origin = term % 3 == 0;
        if (!is_origin) rescaled.transform[term] = info->transform[term] * down / up;
    }
    rescaled.control = cbl_control_moved(&info->control, 0, 0, (double)up / down);
    return rescaled;
}

void cbl_copy_position(cbl_cube_info *to, const cbl_cube_info *from, cbl_pool *pool)
{
    const cbl_control *control = &from->control;
    to->crs = from->crs ? cbl_pool_printf(pool, "%s", from->crs) : NULL;
    to->envi_position = from->envi_position ? cbl_pool_printf(pool, "%s", from->envi_position) : NULL;
    if (*from->acquired) memmove(to->acquired, from->acquired, sizeof to->acquired);
    to->has_transform = from->has_transform;
    memcpy(to->transform, from->transform, sizeof to->transform);
    to->control = *control;
    to->control.points = cbl_pool_copy(pool, control->points, control->count, sizeof *control->points);
    to->control.crs = control->crs ? cbl_pool_printf(pool, "%s", control->crs) : NULL;
    to->control.rpc = cbl_pool_copy(pool, control->rpc, CBL_RPC_TERMS, sizeof *control->rpc);
}

double cbl_grids_apart(const cbl_cube_info *grid, const cbl_cube_info *other)
{
    if (!grid->has_transform || !other->has_transform) return 0;
    double d[6], max_distance = 0;
    for (int i = 0; i < 6; i++) d[i] = grid->transform[i] - other->transform[i];
    for (int corner = 0; corner < 4; corner++) {
        double x = corner & 1 ? grid->cols : 0, y = corner & 2 ? grid->rows : 0;
        max_distance = fmax(max_distance, hypot(d[0] + x * d[1] + y * d[2], d[3] + x * d[4] + y * d[5]));
    }
    return max_distance / hypot(grid->transform[1], grid->transform[4]);
}
