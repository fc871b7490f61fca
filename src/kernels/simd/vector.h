/* The vector type. Each file in this folder is compiled once for each instruction set, which CBL_ISA names;
 * this header and words.h hold all that differs between them. */
#pragma once

#include <string.h>

#include "base/numbers.h"
#include "kernels/tables.h"

#define CBL_JOIN_(a, b) a##_##b
#define CBL_JOIN(a, b) CBL_JOIN_(a, b)
#define SIMD(name) CBL_JOIN(cbl_##name, CBL_ISA)

/* Register tiles are arrays indexed by constants, which needs both inlining and unrolling. */
#define INLINE static inline __attribute__((always_inline))
#define NOT_INLINE static __attribute__((noinline))
#define UNROLL _Pragma("GCC unroll 32")
#define TWICE _Pragma("GCC unroll 2")
#define ROLLED _Pragma("GCC unroll 1")

#if defined(__AVX512F__)
#include <immintrin.h>
enum { LANES = 16, REGISTERS = 32 };
#elif defined(__AVX2__)
#include <immintrin.h>
enum { LANES = 8, REGISTERS = 16 };
#elif defined(__aarch64__)
enum { LANES = 4, REGISTERS = 32 };
#else
enum { LANES = 4, REGISTERS = 16 };
#endif

typedef float vec __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t lane_mask __attribute__((vector_size(LANES * sizeof(float))));
typedef uint32_t unsigned_vec __attribute__((vector_size(LANES * sizeof(float))));
typedef float unaligned_vec __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));

INLINE vec load(const float *p)
{
    return *(const unaligned_vec *)p;
}

INLINE void store(float *p, vec v)
{
    *(unaligned_vec *)p = v;
}

/* Hides where a value came from. The compiler then keeps it in a register, where it would otherwise load it
 * again for each use, or derive one address from another through the stack. */
#if defined(__x86_64__)
#define PIN_VECTOR(v) __asm__("" : "+v"(v))
#else
#define PIN_VECTOR(v) ((void)0)
#endif
#define PIN_ADDRESS(p) __asm__("" : "+r"(p))

/* v where y is positive, and zero elsewhere. */
INLINE vec where_positive(vec y, vec v)
{
    return (vec)((lane_mask)v & (y > 0));
}

INLINE vec choose(lane_mask first, vec a, vec b)
{
    return (vec)((first & (lane_mask)a) | (~first & (lane_mask)b));
}

INLINE vec absolute(vec v)
{
    return (vec)((lane_mask)v & INT32_MAX);
}

/* Both give b where either is NaN. */
#if defined(__AVX512F__)
#define larger(a, b) ((vec)_mm512_max_ps(a, b))
#define smaller(a, b) ((vec)_mm512_min_ps(a, b))
#elif defined(__AVX2__)
#define larger(a, b) ((vec)_mm256_max_ps(a, b))
#define smaller(a, b) ((vec)_mm256_min_ps(a, b))
#else
#define larger(a, b) choose((a) > (b), a, b)
#define smaller(a, b) choose((a) < (b), a, b)
#endif

/* Each lane holds two signed 16-bit integers, and gets the sum of their products. The build for bfloat16 only
 * lends its matrix products, and does without. */
#if defined(__AVX512BW__) && !defined(__AVX512BF16__)
#define HAS_INTEGER_PAIRS 1
#define multiply_pairs(a, b) ((unsigned_vec)_mm512_madd_epi16((__m512i)(a), (__m512i)(b)))
#elif defined(__AVX2__) && !defined(__AVX512F__)
#define HAS_INTEGER_PAIRS 1
#define multiply_pairs(a, b) ((unsigned_vec)_mm256_madd_epi16((__m256i)(a), (__m256i)(b)))
#else
#define HAS_INTEGER_PAIRS 0
#endif

INLINE vec square_root(vec v)
{
#if defined(__AVX512F__)
    return _mm512_sqrt_ps(v);
#elif defined(__AVX2__)
    return _mm256_sqrt_ps(v);
#else
    return (vec){__builtin_sqrtf(v[0]), __builtin_sqrtf(v[1]), __builtin_sqrtf(v[2]), __builtin_sqrtf(v[3])};
#endif
}

/* load_part and store_part touch only the first `count` lanes, 1..LANES. The others load as zero.
 * relu keeps a NaN, so that a diverged network is noticed. */
#if defined(__AVX512F__)
/* A mask costs less than a branch around it. */
#define IS_WHOLE(count) (__builtin_constant_p(count) && (count) == LANES)

INLINE vec load_part(const float *p, int count)
{
    return IS_WHOLE(count) ? load(p) : (vec)_mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), p);
}

INLINE void store_part(float *p, vec v, int count)
{
    if (IS_WHOLE(count))
        store(p, v);
    else
        _mm512_mask_storeu_ps(p, (__mmask16)((1U << count) - 1), v);
}

INLINE vec relu(vec v)
{
    return _mm512_max_ps((vec){0}, v);
}
#elif defined(__AVX2__)
INLINE __m256i first_lanes(int count)
{
    return (__m256i)((lane_mask){0, 1, 2, 3, 4, 5, 6, 7} < count);
}

INLINE vec load_part(const float *p, int count)
{
    return count == LANES ? load(p) : (vec)_mm256_maskload_ps(p, first_lanes(count));
}

INLINE void store_part(float *p, vec v, int count)
{
    if (count == LANES)
        store(p, v);
    else
        _mm256_maskstore_ps(p, first_lanes(count), v);
}

INLINE vec relu(vec v)
{
    return _mm256_max_ps((vec){0}, v);
}
#else
INLINE vec load_part(const float *p, int count)
{
    return count == LANES ? load(p) : (vec){p[0], count > 1 ? p[1] : 0, count > 2 ? p[2] : 0, 0};
}

INLINE void store_part(float *p, vec v, int count)
{
    p[0] = v[0];
    if (count > 1) p[1] = v[1];
    if (count > 2) p[2] = v[2];
    if (count > 3) p[3] = v[3];
}

INLINE vec relu(vec v)
{
    return (vec)((lane_mask)v & ~(v < 0));
}
#endif

/* The lanes of two vectors in turn, from lane `first` on. */
#define ALTERNATE_2(first) first, (first) + LANES
#define ALTERNATE_4(first) ALTERNATE_2(first), ALTERNATE_2((first) + 1)
#define ALTERNATE_8(first) ALTERNATE_4(first), ALTERNATE_4((first) + 2)
#if defined(__AVX512F__)
#define ALTERNATE(first) ALTERNATE_8(first), ALTERNATE_8((first) + 4)
#elif defined(__AVX2__)
#define ALTERNATE(first) ALTERNATE_8(first)
#else
#define ALTERNATE(first) ALTERNATE_4(first)
#endif
#if defined(__clang__)
#define INTERLEAVE(a, b, first) __builtin_shufflevector(a, b, ALTERNATE(first))
#else
#define INTERLEAVE(a, b, first) __builtin_shuffle(a, b, (lane_mask){ALTERNATE(first)})
#endif

/* Each round of interleaving rotates the bits of an element's row and lane by one. */
INLINE void transpose(vec square[LANES])
{
    UNROLL
    for (int round = 1; round < LANES; round *= 2) {
        vec next[LANES];
        UNROLL
        for (int i = 0; i < LANES / 2; i++) {
            next[2 * i] = INTERLEAVE(square[i], square[i + LANES / 2], 0);
            next[2 * i + 1] = INTERLEAVE(square[i], square[i + LANES / 2], LANES / 2);
        }
        UNROLL
        for (int i = 0; i < LANES; i++) square[i] = next[i];
    }
}

INLINE vec load_strided(const float *p, ptrdiff_t stride, int count)
{
    vec v = {0};
    for (int i = 0; i < count; i++) v[i] = p[i * stride];
    return v;
}

/* Columns are cut into panels of at most `max_vectors` vectors, and the last two are made equal, since a
 * narrow panel is slow. Returns the width of the next panel, in vectors. */
INLINE int next_panel(int cols_left, int max_vectors)
{
    int vectors = (cols_left + LANES - 1) / LANES;
    if (vectors <= max_vectors) return vectors;
    return vectors <= 2 * max_vectors ? (vectors + 1) / 2 : max_vectors;
}

size_t SIMD(packed_size)(int taps, int depth, int cols);
void SIMD(pack)(const cbl_weights *shared, float *packed);
void SIMD(product)(const cbl_product *p);
void SIMD(outer_product)(const cbl_outer_product *shared);
void SIMD(winograd)(const cbl_winograd *p);
void SIMD(combine)(const cbl_combination *p);
void SIMD(gate)(const cbl_gating *shared);
void SIMD(moments)(const cbl_moments *p);
void SIMD(mix_rows)(const cbl_row_mix *p);
void SIMD(extremes)(const cbl_extremes *shared);
void SIMD(column_statistics)(const cbl_column_statistics *shared);
void SIMD(decay)(float *x, int count, float shift, float rate);
int SIMD(argmax)(const float *x, int count);
void SIMD(bilateral)(const cbl_bilateral *p);
void SIMD(gaussian_sum)(const cbl_gaussian_sum *p);
float SIMD(absolute_sum)(const float *x, const float *from, int count, float scale);
void SIMD(soft_root)(float *y, const float *x, int count, float scale, float offset);
void SIMD(subtract)(float *y, const float *x, const float *offsets, int count);
void SIMD(encode_missing)(float *y, const float *x, size_t count, float nodata, float beside);
void SIMD(activate)(const cbl_activation *p);
void SIMD(drop)(const cbl_dropout_mask *shared);
void SIMD(pool)(const cbl_pooling *p);
float SIMD(sum_of_squares)(const float *x, size_t count);
double SIMD(dot_doubles)(const double *a, const double *b, size_t count);
void SIMD(add_multiple)(double *sum, const double *row, double factor, size_t count);
void SIMD(rotate_rows)(double *rows, size_t cols, const double *cosines, const double *sines, size_t count);
void SIMD(gram)(const cbl_gram *shared);
void SIMD(descend)(const cbl_descent *shared);
