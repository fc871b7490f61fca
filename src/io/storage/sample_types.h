/* The number types in which files store samples, and the conversions between them and float. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    char kind;    /* as in NumPy: 'u', 'i' or 'f' */
    int size;     /* in bytes: 1, 2, 4 or 8 */
    bool swapped; /* the bytes are in the opposite order to this processor's */
} cbl_sample_type;

enum { CBL_BIG_ENDIAN = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ };

/* Samples that equal `nodata` in their own type, or are 3.4e38 or more in size, become NaN. May alter
 * `samples`. */
void cbl_decode_samples(float *values, void *samples, size_t count, cbl_sample_type type, double nodata);
/* To float32, uint8 or uint16. NaN becomes `nodata`, or 0 in an integer type. */
void cbl_encode_samples(void *samples, const float *values, size_t count, cbl_sample_type type, float nodata);
