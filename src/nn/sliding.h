/* The geometry of a sliding kernel, which convolution and pooling share. */
#pragma once

#include "nn/layers.h"
#include "nn/op.h"

enum { CBL_MAX_EXTENT = 1 << 20 }; /* of any one size in an op's attributes */

/* An entry of an attribute table. */
#define CBL_SIZE_ATTRIBUTE(key, at, least)                                                                   \
    {                                                                                                        \
        .name = (key), .type = CBL_OPT_INT, .offset = (at), .initial = #least, .min = (least),               \
        .max = CBL_MAX_EXTENT                                                                                \
    }
#define CBL_AXES_ATTRIBUTES(field, least)                                                                    \
    CBL_SIZE_ATTRIBUTE(#field "-d", offsetof(cbl_sliding, field), least),                                    \
        CBL_SIZE_ATTRIBUTE(#field "-h", offsetof(cbl_sliding, field) + sizeof(int), least),                  \
        CBL_SIZE_ATTRIBUTE(#field "-w", offsetof(cbl_sliding, field) + 2 * sizeof(int), least)
/* The entries for attributes that start with a cbl_sliding. */
#define CBL_SLIDING_ATTRIBUTES                                                                               \
    CBL_AXES_ATTRIBUTES(size, 1), CBL_AXES_ATTRIBUTES(stride, 1), CBL_AXES_ATTRIBUTES(pad, 0)

/* The entries for attributes that are the cbl_shape of a sample. */
#define CBL_SHAPE_ATTRIBUTES                                                                                 \
    CBL_SIZE_ATTRIBUTE("depth", offsetof(cbl_shape, d), 1),                                                  \
        CBL_SIZE_ATTRIBUTE("rows", offsetof(cbl_shape, h), 1),                                               \
        CBL_SIZE_ATTRIBUTE("cols", offsetof(cbl_shape, w), 1),                                               \
        CBL_SIZE_ATTRIBUTE("channels", offsetof(cbl_shape, c), 1)

static inline int cbl_sliding_taps(const cbl_sliding *kernel)
{
    return kernel->size[0] * kernel->size[1] * kernel->size[2];
}

/* A shape rule for attributes that start with a cbl_sliding. It keeps the channels. */
const char *cbl_sliding_shape(const void *attributes, const cbl_shape *x, int count, cbl_shape *y);

/* For each tap and each of the first `positions` positions of y, sets index[tap positions + position] to
 * the position of x that it reads, or to -1 in the padding. */
void cbl_sliding_index(const cbl_sliding *kernel, cbl_shape x, cbl_shape y, size_t positions, int32_t *index);
