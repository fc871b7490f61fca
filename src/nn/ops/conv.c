/* Convolution over up to three axes (a correlation, as is usual), with a bias. A dense layer is the case
 * whose kernel is the whole sample. */
#include "nn/ops/conv.h"

#include <math.h>

#include "nn/sliding.h"

typedef struct {
    cbl_sliding kernel;
    int maps;
} conv_attributes;

static const cbl_option attribute_table[] = {
    CBL_SLIDING_ATTRIBUTES,
    CBL_SIZE_ATTRIBUTE("maps", offsetof(conv_attributes, maps), 1),
    {0},
};

static const char *shape(const void *attributes, const cbl_shape *x, int count, cbl_shape *y)
{
    int maps = ((const conv_attributes *)attributes)->maps;
    const char *problem = maps < 1 ? "it has no maps" : cbl_sliding_shape(attributes, x, count, y);
    y->c = maps;
    return problem;
}

static int describe_params(const void *attributes, cbl_shape x, cbl_param *params)
{
    const conv_attributes *a = attributes;
    const int *size = a->kernel.size;
    /* He, Zhang, Ren and Sun, "Delving deep into rectifiers", ICCV 2015. */
    double deviation = sqrt(2.0 / cbl_sliding_taps(&a->kernel) / x.c);
    params[CBL_WEIGHT] = (cbl_param){.name = "weight",
                                     .kind = CBL_PARAM_WEIGHT,
                                     .rank = 5,
                                     .dims = {size[0], size[1], size[2], x.c, a->maps},
                                     .deviation = deviation};
    params[CBL_BIAS] = (cbl_param){.name = "bias", .kind = CBL_PARAM_OFFSET, .rank = 1, .dims = {a->maps}};
    return 2;
}

static int row_reach(const void *attributes)
{
    const cbl_sliding *kernel = attributes;
    return kernel->stride[1] == 1 && kernel->size[1] == 2 * kernel->pad[1] + 1 ? kernel->pad[1] : -1;
}

const cbl_op cbl_op_conv = {
    .name = "conv",
    .attributes = attribute_table,
    .attributes_size = sizeof(conv_attributes),
    .inputs = 1,
    .shape = shape,
    .params = describe_params,
    .fuses = true,
    .folds = true,
    .overwrites = true,
    .row_reach = row_reach,
};

int cbl_conv(cbl_graph *graph, const char *name, int x, int maps, cbl_sliding kernel)
{
    return cbl_graph_add(graph, &cbl_op_conv, name, &(conv_attributes){kernel, maps}, &x, 1);
}

int cbl_conv2d(cbl_graph *graph, const char *name, int x, int maps, int size, int stride)
{
    return cbl_conv(graph, name, x, maps, cbl_square(size, stride, size / 2));
}

int cbl_dense(cbl_graph *graph, const char *name, int x, int outputs)
{
    return cbl_conv(graph, name, x, outputs, cbl_whole_sample(cbl_graph_shape(graph, x)));
}
