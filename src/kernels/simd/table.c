/* The table of kernels for the instruction set that this file is compiled for. */
#include "kernels/simd/vector.h"

const cbl_kernels SIMD(kernels) = {
    .packed_size = SIMD(packed_size),
    .pack = SIMD(pack),
    .product = SIMD(product),
    .outer_product = SIMD(outer_product),
    .winograd = SIMD(winograd),
    .combine = SIMD(combine),
    .gate = SIMD(gate),
    .moments = SIMD(moments),
    .mix_rows = SIMD(mix_rows),
    .extremes = SIMD(extremes),
    .column_statistics = SIMD(column_statistics),
    .decay = SIMD(decay),
    .bilateral = SIMD(bilateral),
#if HAS_INTEGER_PAIRS
    .gaussian_sum = SIMD(gaussian_sum),
#endif
    .absolute_sum = SIMD(absolute_sum),
    .soft_root = SIMD(soft_root),
    .subtract = SIMD(subtract),
    .encode_missing = SIMD(encode_missing),
    .activate = SIMD(activate),
    .drop = SIMD(drop),
    .pool = SIMD(pool),
    .argmax = SIMD(argmax),
    .sum_of_squares = SIMD(sum_of_squares),
    .dot_doubles = SIMD(dot_doubles),
    .add_multiple = SIMD(add_multiple),
    .rotate_rows = SIMD(rotate_rows),
    .gram = SIMD(gram),
    .descend = SIMD(descend),
};
