/* Transposed convolution, with a bias: y[p stride + t - pad] += W[t] x[p].
 * Source: Dumoulin and Visin, "A guide to convolution arithmetic for deep learning", 2016. */
#include <math.h>
#include <string.h>

#include "nn/ops/conv.h"
#include "nn/sliding.h"

typedef struct {
    cbl_sliding kernel;
    int maps, extra[3];
} transposed_attributes;

static const cbl_option attribute_table[] = {
    CBL_SLIDING_ATTRIBUTES,
    CBL_SIZE_ATTRIBUTE("maps", offsetof(transposed_attributes, maps), 1),
    CBL_SIZE_ATTRIBUTE("extra-d", offsetof(transposed_attributes, extra), 0),
    CBL_SIZE_ATTRIBUTE("extra-h", offsetof(transposed_attributes, extra) + sizeof(int), 0),
    CBL_SIZE_ATTRIBUTE("extra-w", offsetof(transposed_attributes, extra) + 2 * sizeof(int), 0),
    {0},
};

static const char *shape(const void *attributes, const cbl_shape *x, int count, cbl_shape *y)
{
    const transposed_attributes *a = attributes;
    const cbl_sliding *kernel = &a->kernel;
    int lengths[3] = {x->d, x->h, x->w};
    for (int axis = 0; axis < 3; axis++) {
        if (a->extra[axis] < 0 || a->extra[axis] >= kernel->stride[axis])
            return "its output padding must be below its stride";
        int64_t length = (int64_t)(lengths[axis] - 1) * kernel->stride[axis] + kernel->size[axis] -
                         2 * (int64_t)kernel->pad[axis] + a->extra[axis];
        if (length < 1) return "its padding leaves no result";
        if (length > CBL_MAX_EXTENT) return "its result is too long";
        lengths[axis] = (int)length;
    }
    *y = (cbl_shape){.n = x->n, .d = lengths[0], .h = lengths[1], .w = lengths[2], .c = a->maps};
    cbl_shape mirrored;
    return a->maps < 1 ? "it has no maps" : cbl_sliding_shape(kernel, y, count, &mirrored);
}

static int describe_params(const void *attributes, cbl_shape x, cbl_param *params)
{
    const transposed_attributes *a = attributes;
    const int *size = a->kernel.size, *stride = a->kernel.stride;
    double taps_per_output =
        fmax(1, cbl_sliding_taps(&a->kernel) / ((double)stride[0] * stride[1] * stride[2]));
    params[CBL_WEIGHT] = (cbl_param){.name = "weight",
                                     .kind = CBL_PARAM_WEIGHT,
                                     .rank = 5,
                                     .dims = {size[0], size[1], size[2], a->maps, x.c},
                                     .deviation = sqrt(2 / taps_per_output / x.c)};
    params[CBL_BIAS] = (cbl_param){.name = "bias", .kind = CBL_PARAM_OFFSET, .rank = 1, .dims = {a->maps}};
    return 2;
}

const cbl_op cbl_op_conv_transposed = {
    .name = "conv_transposed",
    .attributes = attribute_table,
    .attributes_size = sizeof(transposed_attributes),
    .inputs = 1,
    .shape = shape,
    .params = describe_params,
    .fuses = true,
    .overwrites = true,
};

int cbl_conv_transposed(cbl_graph *graph, const char *name, int x, int maps, cbl_sliding kernel,
                        const int extra[3])
{
    transposed_attributes a = {kernel, maps, {0}};
    if (extra) memcpy(a.extra, extra, sizeof a.extra);
    return cbl_graph_add(graph, &cbl_op_conv_transposed, name, &a, &x, 1);
}
