/* Plain matrix products through the best kernels, on the calling thread. */
#pragma once

#include "base/pool.h"
#include "kernels/kernels.h"

/* Prepares B, which is depth x cols, from itself or from its transpose. */
static inline void cbl_pack_matrix_into(float *packed, const float *b, int depth, int cols, bool transposed)
{
    const cbl_weights matrix = {.taps = 1,
                                .depth = depth,
                                .cols = cols,
                                .data = b,
                                .depth_stride = transposed ? 1 : cols,
                                .col_stride = transposed ? depth : 1};
    cbl_kernels_select()->pack(&matrix, packed);
}

/* The same, in memory from `pool`. NULL when out of memory. */
static inline float *cbl_pack_matrix(cbl_pool *pool, const float *b, int depth, int cols, bool transposed)
{
    float *packed = CBL_NEW(pool, float, cbl_kernels_select()->packed_size(1, depth, cols));
    if (packed) cbl_pack_matrix_into(packed, b, depth, cols, transposed);
    return packed;
}

/* C = A B + bias, where A is rows x depth. `bias` is optional. */
static inline void cbl_multiply(float *c, size_t c_stride, const float *a, size_t a_stride, int rows,
                                int depth, const float *packed, int cols, const float *bias)
{
    cbl_product product = {.rows = rows,
                           .taps = 1,
                           .depth = depth,
                           .cols = cols,
                           .a = {.data = a, .stride = a_stride},
                           .packed = packed,
                           .bias = bias,
                           .c_stride = c_stride};
    product.c = c;
    cbl_kernels_select()->product(&product);
}

/* Replaces each entry of a matrix without gaps by its tanh. */
static inline void cbl_tanh_all(float *x, size_t rows, int cols)
{
    cbl_activation activation = {
        .function = CBL_TANH, .rows = rows, .cols = cols, .x = x, .x_stride = cols, .y_stride = cols};
    activation.y = x;
    cbl_kernels_select()->activate(&activation);
}
