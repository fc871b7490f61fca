/* What a product multiplies. A word is the 32 bits of one lane: a float or, in the build for bfloat16, two
 * values of neighbouring depth, whose two products one instruction adds to a float sum. */
#pragma once

#include "kernels/simd/vector.h"

#if defined(__AVX512BF16__)
enum { WORD_VALUES = 2 };

INLINE vec multiply_add(vec sum, vec a, vec b)
{
    return _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b);
}

/* The values of `low` and then those of `high`, two to a word. */
INLINE vec join_words(vec low, vec high)
{
    return (vec)_mm512_cvtne2ps_pbh(high, low);
}

/* Word i holds lane i of `first` and of `second`. */
INLINE vec zip_words(vec first, vec second)
{
    const lane_mask lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (vec)_mm512_permutexvar_epi16((__m512i)(lanes | (lanes + LANES) << 16),
                                         (__m512i)join_words(first, second));
}

INLINE vec broadcast(const float *word)
{
    return _mm512_set1_ps(*word);
}

/* The first `count` values of bfloat16, and then zeros. */
INLINE __m256i load_halves(const float *p, int count)
{
    return IS_WHOLE(count) ? _mm256_loadu_si256((const __m256i *)p)
                           : _mm256_maskz_loadu_epi16((__mmask16)((1U << count) - 1), p);
}

INLINE vec load_bf16(const float *p, int count)
{
    return (vec)_mm512_slli_epi32(_mm512_cvtepu16_epi32(load_halves(p, count)), 16);
}

INLINE void store_bf16(float *p, vec v, int count)
{
    const __m256i rounded = (__m256i)_mm512_cvtneps_pbh(v);
    if (IS_WHOLE(count))
        _mm256_storeu_si256((__m256i *)p, rounded);
    else
        _mm256_mask_storeu_epi16(p, (__mmask16)((1U << count) - 1), rounded);
}

/* zip_words, for values that are bfloat16 already. */
INLINE vec zip_bf16(const float *first, const float *second, int count)
{
    const lane_mask lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (vec)_mm512_permutex2var_epi16(_mm512_castsi256_si512(load_halves(first, count)),
                                          (__m512i)(lanes | (lanes + 2 * LANES) << 16),
                                          _mm512_castsi256_si512(load_halves(second, count)));
}
#else
enum { WORD_VALUES = 1 };

INLINE vec broadcast(const float *word)
{
    return *word - (vec){0};
}

INLINE vec multiply_add(vec sum, vec a, vec b)
{
    return sum + a * b;
}

#define join_words(low, high) ((void)(high), (low))
#define zip_words(first, second) ((void)(second), (first))
#define load_bf16 load_part
#define store_bf16 store_part
#define zip_bf16(first, second, count) ((void)(second), load_part(first, count))
#endif

/* Tests a matrix's mark. The other builds drop the code for bfloat16. */
#define IS_BF16(mark) (WORD_VALUES == 2 && (mark))

/* Where an even column lies in a row. */
INLINE size_t offset_of(size_t col, bool is_bf16)
{
    return IS_BF16(is_bf16) ? col / 2 : col;
}

/* load_part and store_part from an even column on, for a row of either kind. */
INLINE vec load_values(const float *row, size_t col, int count, bool is_bf16)
{
    return IS_BF16(is_bf16) ? load_bf16(row + col / 2, count) : load_part(row + col, count);
}

INLINE void store_values(float *row, size_t col, vec v, int count, bool is_bf16)
{
    if (IS_BF16(is_bf16))
        store_bf16(row + col / 2, v, count);
    else
        store_part(row + col, v, count);
}

INLINE void prefetch_values(const float *row, size_t first, size_t end, bool is_bf16)
{
    for (size_t at = offset_of(first, is_bf16); at < offset_of(end, is_bf16); at += CBL_CACHE_LINE)
        cbl_prefetch(row + at);
}

/* Two neighbouring words side by side fill a vector with half as many columns, so 24 columns fill three
 * vectors of 16 lanes. Narrower vectors have no need of that. */
#if defined(__AVX512F__)
enum { HAS_PAIRS = true };

INLINE vec broadcast_pair(const float *words)
{
    double pair;
    memcpy(&pair, words, sizeof pair);
    return (vec)_mm512_set1_pd(pair);
}

/* The sums of neighbouring lanes: those of `low`, and then those of `high`. */
INLINE vec add_pairs(vec low, vec high)
{
    const lane_mask even = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    return _mm512_permutex2var_ps(low, (__m512i)even, high) +
           _mm512_permutex2var_ps(low, (__m512i)(even + 1), high);
}

/* The reverse order: lanes from `start` on, of `first` and of `second` in turn. */
INLINE vec make_pairs(vec first, vec second, int start)
{
    const lane_mask alternating = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    return _mm512_permutex2var_ps(first, (__m512i)(alternating + start), second);
}
#else
enum { HAS_PAIRS = false };
#define broadcast_pair(words) ((vec){0})
#define add_pairs(low, high) (low)
#define make_pairs(first, second, start) ((void)(second), (first))
#endif
