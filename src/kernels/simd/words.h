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
#endif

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
