#include "upscale/train/crop.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "kernels/kernels.h"

enum { CUBIC_TAPS = 4, WARP_TAPS = CUBIC_TAPS * CUBIC_TAPS };

cbl_random_crop cbl_crop_place(const cbl_sharp_scenes *scenes, int side, cbl_random *random)
{
    const cbl_sharp_scene *scene = scenes->items;
    size_t corner = cbl_random_below(random, scenes->corner_count);
    for (; corner >= scene->corner_count; scene++) corner -= scene->corner_count;
    size_t cols = scene->tile.window.cols - (scene->corners ? 0 : side - 1);
    if (scene->corners) corner = scene->corners[corner];
    /* A seed's training run depends on this use of the bits: the lowest transposes, and the next two flip. */
    const uint64_t bits = cbl_random_bits(random);
    return (cbl_random_crop){.scene = scene,
                             .window = {(int)(corner / cols), (int)(corner % cols), side, side},
                             .symmetry = (bits & 1 ? CBL_TRANSPOSE : 0) | (cbl_symmetry)(bits >> 1 & 3),
                             .zoom = 1};
}

/* What one coordinate adds to a pixel's index in the scene. The fallback is for the pixel inside the crop
 * that replaces a missing one. */
typedef struct {
    int32_t actual, fallback;
} offset;

/* For the coordinate `at` on the crop's rows, or else on its columns. */
static offset offset_at(const cbl_random_crop *crop, int at, bool on_rows)
{
    cbl_window scene = crop->scene->tile.window;
    int side = crop->window.rows;
    const bool along_rows = on_rows != !!(crop->symmetry & CBL_TRANSPOSE); /* of the scene */
    const cbl_pixel_position from = cbl_symmetry_source(crop->symmetry, side, side, at, at);
    at = along_rows ? from.row : from.col;
    int start = along_rows ? crop->window.row : crop->window.col, stride = along_rows ? scene.cols : 1;
    return (offset){cbl_mirror(start + at, along_rows ? scene.rows : scene.cols) * stride,
                    (start + cbl_mirror(at, side)) * stride};
}

/* The offsets of the coordinates -reach..reach on one of the crop's axes, as a pointer to that of 0. */
static const offset *offsets_of(const cbl_random_crop *crop, cbl_pool *pool, int reach, bool on_rows)
{
    offset *table = CBL_NEW(pool, offset, 2 * (size_t)reach + 1);
    if (!table) return NULL;
    for (int at = -reach; at <= reach; at++) table[reach + at] = offset_at(crop, at, on_rows);
    return table + reach;
}

typedef struct {
    const offset *rows, *cols;
    const bool *valid; /* NULL for a scene without gaps */
} addresses;

static int32_t index_at(const addresses *a, int row, int col)
{
    int32_t index = a->rows[row].actual + a->cols[col].actual;
    return !a->valid || a->valid[index] ? index : a->rows[row].fallback + a->cols[col].fallback;
}

/* Keys's cubic kernel (see imaging/resample.h) at the four pixels around a fraction t. */
static void cubic_weights(float t, float *w)
{
    w[0] = ((1 - 0.5F * t) * t - 0.5F) * t;
    w[1] = (1.5F * t - 2.5F) * t * t + 1;
    w[3] = 0.5F * (t - 1) * t * t;
    w[2] = 1 - w[0] - w[1] - w[3];
}

static void interpolate(const addresses *a, double row, double col, int32_t *index, float *weights)
{
    int top = (int)row - (row < 0), left = (int)col - (col < 0);
    float down[CUBIC_TAPS], across[CUBIC_TAPS];
    cubic_weights((float)(row - top), down);
    cubic_weights((float)(col - left), across);
    for (int i = 0; i < CUBIC_TAPS; i++)
        for (int j = 0; j < CUBIC_TAPS; j++) {
            *index++ = index_at(a, top - 1 + i, left - 1 + j);
            *weights++ = down[i] * across[j];
        }
}

cbl_status cbl_crop_read(const cbl_random_crop *crop, cbl_pool *pool, cbl_tile *tile, cbl_error *err)
{
    const cbl_kernels *kernels = cbl_kernels_select();
    const cbl_tile *scene = &crop->scene->tile;
    cbl_window to = tile->window;
    double centre = crop->window.rows / 2.0;
    double along = crop->zoom * cos(crop->angle), aside = crop->zoom * sin(crop->angle);
    double extent = centre + abs(to.row) + abs(to.col) + to.rows + to.cols;
    int reach = (int)(extent * (1 + crop->zoom)) + CUBIC_TAPS, taps = crop->warped ? WARP_TAPS : 1;
    addresses a = {offsets_of(crop, pool, reach, true), offsets_of(crop, pool, reach, false),
                   crop->scene->corners ? scene->valid : NULL};
    int32_t *index = CBL_NEW(pool, int32_t, to.cols, taps);
    float *weights = CBL_NEW(pool, float, to.cols, taps);
    if (!a.rows || !a.cols || !index || !weights) return cbl_out_of_memory(err);

    for (int row = to.row; row < to.row + to.rows; row++) {
        for (int i = 0, col = to.col; i < to.cols; i++, col++)
            if (crop->warped)
                interpolate(&a, centre + along * (row - centre) - aside * (col - centre),
                            centre + aside * (row - centre) + along * (col - centre), index + i * WARP_TAPS,
                            weights + i * WARP_TAPS);
            else
                index[i] = index_at(&a, row, col), weights[i] = 1;
        kernels->mix_rows(&(cbl_row_mix){.count = to.cols,
                                         .taps = taps,
                                         .length = tile->bands,
                                         .index = index,
                                         .weights = weights,
                                         .x = scene->values,
                                         .y = cbl_tile_pixel(tile, row, to.col)});
    }
    return CBL_OK;
}
