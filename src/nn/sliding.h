/* The geometry of a sliding kernel, which convolution and pooling share. */
#pragma once

#include "nn/layers.h"

/* The entries of an attribute table for one field of a cbl_sliding. */
#define CBL_AXES_ATTRIBUTES(field, minimum)                                                                  \
    CBL_SIZE_ATTRIBUTE(#field "-d", offsetof(cbl_sliding, field), minimum),                                  \
        CBL_SIZE_ATTRIBUTE(#field "-h", offsetof(cbl_sliding, field) + sizeof(int), minimum),                \
        CBL_SIZE_ATTRIBUTE(#field "-w", offsetof(cbl_sliding, field) + 2 * sizeof(int), minimum)
/* The entries for attributes that start with a cbl_sliding. */
#define CBL_SLIDING_ATTRIBUTES                                                                               \
    CBL_AXES_ATTRIBUTES(size, 1), CBL_AXES_ATTRIBUTES(stride, 1), CBL_AXES_ATTRIBUTES(pad, 0)

static inline int cbl_sliding_taps(const cbl_sliding *kernel)
{
    return kernel->size[0] * kernel->size[1] * kernel->size[2];
}

/* The kernel of a dense layer or a global mean, which covers all of a sample. */
static inline cbl_sliding cbl_whole_sample(cbl_shape x)
{
    return (cbl_sliding){{x.d, x.h, x.w}, {1, 1, 1}, {0}};
}

/* A shape rule for attributes that start with a cbl_sliding. It keeps the channels. */
const char *cbl_sliding_shape(const void *attributes, const cbl_shape *x, int count, cbl_shape *y);

/* For each tap and each of the first `positions` positions of y, sets index[tap positions + position] to
 * the position of x that it reads, or to -1 in the padding. */
void cbl_sliding_index(const cbl_sliding *kernel, cbl_shape x, cbl_shape y, size_t positions, int32_t *index);
