/* The inner loops, as a table for each instruction set. reference.c defines the right answers.
 *
 * A kernel runs on the calling thread, allocates nothing, takes any size and alignment, and touches no
 * memory beyond what its contract names. Matrices are row-major; strides count floats.
 *
 * A matrix that is marked as bf16 holds two bfloat16 values in the place of each float, so its rows are half
 * as long. Only the table from cbl_kernels_bf16 takes such matrices. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernels/gaussian_sum.h"
#include "kernels/learning.h"
#include "kernels/winograd.h"

/* `taps` matrices of depth x cols, with B[t][k][n] = data[t tap_stride + k depth_stride + n col_stride]. */
typedef struct {
    int taps, depth, cols;
    const float *data;
    ptrdiff_t tap_stride, depth_stride, col_stride;
} cbl_weights;

/* The left side of a product: A[t][m] is row gather[t gather_stride + m] of `data`, or zeros where that
 * index is negative. So a convolution of any rank, stride and padding is a product with one tap for each
 * position in its kernel. Without `gather`, A[t][m] is row m. */
typedef struct {
    const float *data;
    size_t stride;
    const int32_t *gather;
    size_t gather_stride;
    const float *zeros; /* `depth` zeros; needed with `gather` */
    bool is_bf16;       /* If a product's depth is then odd, a zero must follow each row. */
} cbl_rows;

/* C[m][n] = sum over t and k of A[t][m][k] B[t][k][n], + bias[n] + add[m][n], then max(0, .) if `relu`.
 * A plain matrix product has one tap. With `scatter`, row m of C and of `add` is row scatter[m]. */
typedef struct {
    int rows, taps, depth, cols;
    cbl_rows a;
    const float *packed; /* B, from the same table's pack */
    const float *bias;   /* optional */
    const float *add;    /* optional, and may be `c` */
    size_t add_stride;
    bool relu;
    float *c;
    size_t c_stride;
    const int32_t *scatter; /* optional */
    bool add_is_bf16, c_is_bf16;
} cbl_product;

/* sums[t][k][n] += sum over m of A[t][m][k] G[m][n]: the gradient of a product's B. */
typedef struct {
    int rows, taps, depth, cols;
    cbl_rows a;
    const float *g;
    size_t g_stride;
    bool g_is_bf16;
    float *sums;
} cbl_outer_product;

/* An optional matrix, times an optional factor for each column. */
typedef struct {
    const float *data;
    size_t stride;
    const float *scale;
    bool is_bf16;
} cbl_term;

/* y[m][n] = the sum of the terms + shift[n], then max(0, .) if `relu`. The first term must be there.
 * A term may be `y` itself. */
typedef struct {
    size_t rows;
    int cols;
    cbl_term terms[3];
    const float *shift; /* optional */
    bool relu;
    float *y;
    size_t y_stride;
    bool y_is_bf16;
} cbl_combination;

/* g[m][n] = 0 wherever y[m][n] is not positive: the gradient through a ReLU whose output is y. */
typedef struct {
    size_t rows;
    int cols;
    float *g;
    const float *y;
    size_t g_stride, y_stride;
    bool is_bf16; /* both */
} cbl_gating;

/* With u = a[m][n] - a_centre[n] and v = b[m][n] - b_centre[n]: sums[n] += u and, where `b` is given,
 * products[n] += u v, over all rows. The centres are optional. */
typedef struct {
    size_t rows;
    int cols;
    const float *a, *b;
    size_t a_stride, b_stride;
    const float *a_centre, *b_centre;
    double *sums, *products;
    bool a_is_bf16, b_is_bf16;
} cbl_moments;

/* y[i][j] = sum over t of weights[i taps + t] x[index[i taps + t]][j], + y[i][j] if `accumulate`.
 * Both matrices are `length` wide, and y has no gaps. Each row of x is followed by `x_gap` floats or, if that
 * is negative, overlaps the next. */
typedef struct {
    int count, taps;
    size_t length;
    ptrdiff_t x_gap;
    const int32_t *index;
    const float *weights, *x;
    bool accumulate;
    float *y;
} cbl_row_mix;

/* The least and the greatest value of each band, in a block of rows x cols pixels. NaN is left out. */
typedef struct {
    int rows, cols, bands;
    const float *x;
    size_t row_stride;
    float *least, *greatest;
} cbl_extremes;

/* Statistics of each column of a matrix, which leave NaN out. With d = x - origin, in double precision,
 * `sums` gets the sum of d and `squares` that of d^2. */
typedef struct {
    int rows, cols;
    const float *x, *origin;
    size_t stride;
    float *counts, *negatives, *greatest;
    double *sums, *squares;
} cbl_column_statistics;

enum { CBL_GRAM_ROWS = 4 };

/* Adds rows of X'X to the upper triangle of the size x size matrix `sum`, where X is count x size. The rows
 * are the CBL_GRAM_ROWS from `first` on, as far as there are so many. */
typedef struct {
    int count, size, first;
    const double *x;
    double *sum;
} cbl_gram;

enum { CBL_GUIDANCE_CHANNELS = 8, CBL_MAX_BILATERAL_TAPS = 49, CBL_LOWEST_EXPONENT = -60 };

/* A joint bilateral filter over a run of pixels. The guidance g has CBL_GUIDANCE_CHANNELS planes, and x and y
 * are pixel-interleaved. y[i][c] = the mean over t of x[i][c + x_offsets[t]], weighted as `decay` gives
 * exp(-sharpness |g[i + guide_offsets[t]] - g[i]|^2). One offset must be 0. */
typedef struct {
    int pixels, taps, channels;
    float sharpness;
    const float *guide, *x;
    const ptrdiff_t *guide_offsets, *x_offsets;
    float *y;
    size_t plane_stride, x_stride, y_stride;
} cbl_bilateral;

typedef struct {
    size_t (*packed_size)(int taps, int depth, int cols); /* in floats */
    void (*pack)(const cbl_weights *weights, float *packed);
    void (*product)(const cbl_product *p);
    void (*outer_product)(const cbl_outer_product *p);
    void (*winograd)(const cbl_winograd *p);
    void (*combine)(const cbl_combination *p);
    void (*gate)(const cbl_gating *p);
    void (*moments)(const cbl_moments *p);
    void (*mix_rows)(const cbl_row_mix *p);
    void (*extremes)(const cbl_extremes *p);
    void (*column_statistics)(const cbl_column_statistics *p);
    /* With e = rate (x[i] - shift): x[i] = exp(min(e, 0)), or 0 where e is NaN or below CBL_LOWEST_EXPONENT,
     * which keeps subnormal numbers out of later products. */
    void (*decay)(float *x, int count, float shift, float rate);
    /* The index of the first largest of `count` values, which is at least 1. NaN never is the largest; if all
     * are NaN or minus infinity, it gives 0. */
    int (*argmax)(const float *x, int count);
    void (*bilateral)(const cbl_bilateral *p);
    /* NULL where 16-bit integers are no faster than floats. */
    void (*gaussian_sum)(const cbl_gaussian_sum *p);
    /* The sum of scale |x[i] - from[i]|. Without `from`, that of scale |x[i]|. */
    float (*absolute_sum)(const float *x, const float *from, int count, float scale);
    /* y[i] = u / sqrt(|u| + offset), where u = scale x[i]. `y` may be `x`. */
    void (*soft_root)(float *y, const float *x, int count, float scale, float offset);
    /* y[i] = x[i] - offsets[i]. `y` may be `x`. */
    void (*subtract)(float *y, const float *x, const float *offsets, int count);
    /* y[i] = x[i], but `nodata` where that is NaN, and `beside` where it equals `nodata`. */
    void (*encode_missing)(float *y, const float *x, size_t count, float nodata, float beside);
    void (*activate)(const cbl_activation *p);
    void (*drop)(const cbl_dropout_mask *p);
    void (*pool)(const cbl_pooling *p);
    float (*sum_of_squares)(const float *x, size_t count);
    double (*dot_doubles)(const double *a, const double *b, size_t count);
    /* sum[i] += factor row[i]. */
    void (*add_multiple)(double *sum, const double *row, double factor, size_t count);
    /* For k = 0 to count - 1 in turn, rows a = k and b = k + 1 of a matrix without gaps become c a + s b and
     * c b - s a, where c = cosines[k] and s = sines[k]. */
    void (*rotate_rows)(double *rows, size_t cols, const double *cosines, const double *sines, size_t count);
    void (*gram)(const cbl_gram *p);
    void (*descend)(const cbl_descent *p);
} cbl_kernels;

enum { CBL_CACHE_LINE = 16 }; /* floats in a cache line */

/* The floats that `count` values take. */
static inline size_t cbl_floats_of(size_t count, bool is_bf16)
{
    return is_bf16 ? (count + 1) / 2 : count;
}

/* Prefetches a line into the second level of cache. Without the empty statement, GCC takes a function that
 * only prefetches to do nothing, and drops its calls. */
static inline void cbl_prefetch(const void *address)
{
    __builtin_prefetch(address, 0, 2);
    __asm__ volatile("");
}

/* A product runs fastest on a multiple of this many rows. */
enum { CBL_ROW_BLOCK = 24 };

typedef enum { CBL_ISA_REFERENCE, CBL_ISA_PORTABLE, CBL_ISA_AVX2, CBL_ISA_AVX512, CBL_ISA_COUNT } cbl_isa;

/* The best that the processor has, capped by the name in CUBELENS_ISA. */
cbl_isa cbl_isa_select(void);
const char *cbl_isa_name(cbl_isa isa);
/* NULL when the processor lacks the instruction set. */
const cbl_kernels *cbl_kernels_for(cbl_isa isa);
const cbl_kernels *cbl_kernels_select(void);
/* A table like `kernels` whose two products round their factors to bfloat16, and sum in float32. NULL when
 * the processor or that instruction set cannot. */
const cbl_kernels *cbl_kernels_bf16(const cbl_kernels *kernels);
