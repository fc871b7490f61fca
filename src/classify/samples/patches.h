/* The input of a method: blocks of features, and the square patches in them around pixels that have data. */
#pragma once

#include "cube/cube.h"

/* A view into a larger block of features, which neighbouring patches share. */
typedef struct {
    const float *corner;
    size_t stride; /* floats from one row to the next */
} cbl_patch;

/* Each is side x side x channels, so with side 1 `corner` is a pixel's own features. Past the border the
 * cube is mirrored, and a neighbour without data is all zeros. */
typedef struct {
    size_t count;
    int side, channels;
    const cbl_patch *items;
} cbl_patches;

/* The features of the pixel that a patch is centred on. */
static inline const float *cbl_patch_centre(const cbl_patches *patches, size_t index)
{
    const cbl_patch patch = patches->items[index];
    return patch.corner + patches->side / 2 * (patch.stride + patches->channels);
}

/* The features of a window of the cube, and of the margin that its patches need. */
typedef struct {
    cbl_window core;
    int margin, channels;
    float *values;
    bool *valid; /* for each pixel of the core */
} cbl_feature_block;

static inline size_t cbl_block_size(cbl_window core, int margin, int channels)
{
    return (size_t)(core.rows + 2 * margin) * (core.cols + 2 * margin) * channels;
}

/* The patch around the pixel at (row, col) of the cube. */
static inline cbl_patch cbl_block_patch(const cbl_feature_block *block, int row, int col)
{
    size_t stride = (size_t)(block->core.cols + 2 * block->margin) * block->channels;
    size_t across = (size_t)(col - block->core.col) * block->channels;
    return (cbl_patch){block->values + (row - block->core.row) * stride + across, stride};
}

/* A block without a margin, as a tile. */
static inline cbl_tile cbl_block_tile(const cbl_feature_block *block)
{
    return (cbl_tile){
        .window = block->core, .bands = block->channels, .values = block->values, .valid = block->valid};
}

/* The index of the highest score. Ties go to the lowest class. */
static inline int cbl_best_class(const float *scores, int count)
{
    int best = 0;
    for (int k = 1; k < count; k++)
        if (scores[k] > scores[best]) best = k;
    return best;
}
