/* Layers that run along a spectrum, which lies in a sample's columns. They suit any number of bands. */
#pragma once

#include "base/numbers.h"
#include "nn/layers.h"

static inline int cbl_length_of(const cbl_graph *graph, int x)
{
    return cbl_graph_shape(graph, x).w;
}

/* Turns a pixel's channels into columns. */
static inline int cbl_as_spectrum(cbl_graph *graph, int pixel)
{
    return cbl_reshape(graph, pixel, 1, 1, cbl_graph_shape(graph, pixel).c, 1);
}

/* Pads only so far that no column is left out. The stride is at most the size. */
static inline cbl_sliding cbl_along(int length, int size, int stride)
{
    size = CBL_MIN(size, length);
    stride = CBL_MIN(stride, size);
    const int missing = (stride - (length - size) % stride) % stride;
    return (cbl_sliding){{1, 1, size}, {1, 1, stride}, {0, 0, (missing + 1) / 2}};
}

static inline int cbl_conv_along(cbl_graph *graph, const char *name, int x, int maps, int size, int stride)
{
    return cbl_conv(graph, name, x, maps, cbl_along(cbl_length_of(graph, x), size, stride));
}

static inline int cbl_pool_along(cbl_graph *graph, int x, int size)
{
    return size > 1 ? cbl_max_pool(graph, x, cbl_along(cbl_length_of(graph, x), size, size)) : x;
}

/* Returns the user's stride if one is `given`, and otherwise one that leaves at most about `max_length`
 * columns. */
static inline int cbl_stride_for(const cbl_graph *graph, int x, int max_length, int given)
{
    return given ? given : (int)cbl_divide_up(cbl_length_of(graph, x), max_length);
}

typedef enum { CBL_READ_ALL, CBL_READ_LAST } cbl_read_out;

/* The features from a recurrent layer's states: all of them, joined, or the last; then batch norm and tanh.
 */
static inline int cbl_read_states(cbl_graph *graph, int states, cbl_read_out which)
{
    const cbl_shape shape = cbl_graph_shape(graph, states);
    const int x = which == CBL_READ_ALL
                      ? cbl_reshape(graph, states, 1, 1, 1, (int)cbl_elements(shape))
                      : cbl_crop(graph, states, (int[]){0, 0, shape.w - 1, 0}, (int[]){1, 1, 1, shape.c});
    return cbl_tanh(graph, cbl_batch_norm(graph, "states.norm", x));
}
