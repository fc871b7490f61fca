#include "io/storage/sample_types.h"

#include <float.h>
#include <math.h>
#include <stdint.h>

#include "base/numbers.h"
#include "kernels/kernels.h"

/* GIS programs fill gaps with the lowest float, often rounded, and an array saved from them declares nothing.
 */
static const float MIN_FILL_MAGNITUDE = 3.4e38F;

void cbl_swap_bytes(void *samples, size_t count, int size)
{
    uint16_t *two = samples;
    uint32_t *four = samples;
    uint64_t *eight = samples;
    if (size == 2)
        for (size_t i = 0; i < count; i++) two[i] = __builtin_bswap16(two[i]);
    if (size == 4)
        for (size_t i = 0; i < count; i++) four[i] = __builtin_bswap32(four[i]);
    if (size == 8)
        for (size_t i = 0; i < count; i++) eight[i] = __builtin_bswap64(eight[i]);
}

/* IEEE 754 binary16: a sign, 5 bits of exponent and 10 of fraction. */
static float from_half(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    if (exponent == 31) return NAN;
    float size = exponent ? ldexpf((float)(1024 + fraction), exponent - 25) : ldexpf((float)fraction, -24);
    return bits >> 15 ? -size : size;
}

#define TYPE(kind, size) ((kind) << 8 | (size))
/* Runs a loop for the sample type. A loop takes the stored type, a floating type that tells the stored values
 * apart, and the function that converts a sample, if it needs one. */
// clang-format off
#define FOR_TYPE(type, LOOP)                                    \
    switch (TYPE((type).kind, (type).size)) {                   \
    case TYPE('u', 1): LOOP(uint8_t, float, ) break;            \
    case TYPE('i', 1): LOOP(int8_t, float, ) break;             \
    case TYPE('u', 2): LOOP(uint16_t, float, ) break;           \
    case TYPE('i', 2): LOOP(int16_t, float, ) break;            \
    case TYPE('u', 4): LOOP(uint32_t, double, ) break;          \
    case TYPE('i', 4): LOOP(int32_t, double, ) break;           \
    case TYPE('u', 8): LOOP(uint64_t, double, ) break;          \
    case TYPE('i', 8): LOOP(int64_t, double, ) break;           \
    case TYPE('f', 2): LOOP(uint16_t, float, from_half) break;  \
    case TYPE('f', 4): LOOP(float, float, ) break;              \
    default:           LOOP(double, double, )                   \
    }
// clang-format on

#define DECODE(stored, exact, convert)                                                                       \
    for (size_t i = 0; i < count; i++) {                                                                     \
        exact sample = (exact)convert(((const stored *)samples)[i]);                                         \
        bool missing = (sample == (exact)nodata) | (fabsf((float)sample) >= MIN_FILL_MAGNITUDE);             \
        values[i] = missing ? NAN : (float)sample;                                                           \
    }

void cbl_decode_samples(float *values, void *samples, size_t count, cbl_sample_type type, double nodata)
{
    if (type.swapped) cbl_swap_bytes(samples, count, type.size);
    FOR_TYPE(type, DECODE)
}

#define MASK(stored, exact, convert)                                                                         \
    for (size_t i = 0; i < count; i++) {                                                                     \
        exact sample = (exact)convert(((const stored *)samples)[i]);                                         \
        bool missing = (sample == (exact)nodata) | (sample < (exact)lowest) | (sample > (exact)highest);     \
        values[i] = missing ? NAN : values[i];                                                               \
    }

void cbl_mask_samples(float *values, const void *samples, size_t count, cbl_sample_type type,
                      const cbl_valid_samples *valid)
{
    const double lowest = valid->lowest, highest = valid->highest;
    for (int k = 0; k < CBL_MAX(valid->missing_count, 1); k++) {
        const double nodata = k < valid->missing_count ? valid->missing[k] : NAN;
        FOR_TYPE(type, MASK)
    }
}

static float clamp_and_round(float value, float max)
{
    return value > 0 ? CBL_MIN(value, max) + 0.5F : 0; /* the caller's cast rounds down */
}

void cbl_encode_samples(void *samples, const float *values, size_t count, cbl_sample_type type, float nodata)
{
    if (type.kind == 'f') {
        /* A true value that equals `nodata` moves by the least amount, so that it does not read as missing.
         */
        cbl_kernels_select()->encode_missing(samples, values, count, nodata,
                                             nodata == 0 ? FLT_MIN : nextafterf(nodata, 0));
    } else if (type.size == 1) {
        for (size_t i = 0; i < count; i++) ((uint8_t *)samples)[i] = (uint8_t)clamp_and_round(values[i], 255);
    } else {
        for (size_t i = 0; i < count; i++)
            ((uint16_t *)samples)[i] = (uint16_t)clamp_and_round(values[i], 65535);
    }
}
