/* The same values in the same order, in a sample of another shape. */
#include "nn/layers.h"

static const cbl_option attribute_table[] = {CBL_SHAPE_ATTRIBUTES, {0}};

static const char *shape(const void *attributes, const cbl_shape *x, int count, cbl_shape *y)
{
    (void)count;
    *y = *(const cbl_shape *)attributes;
    y->n = x->n;
    bool is_empty = y->d < 1 || y->h < 1 || y->w < 1 || y->c < 1;
    return !is_empty && (double)y->d * y->h * y->w * y->c == (double)cbl_sample_positions(*x) * x->c
               ? NULL
               : "its input has another number of values";
}

const cbl_op cbl_op_reshape = {
    .name = "reshape",
    .attributes = attribute_table,
    .attributes_size = sizeof(cbl_shape),
    .inputs = 1,
    .shape = shape,
    .overwrites = true,
};

int cbl_reshape(cbl_graph *graph, int x, int depth, int rows, int cols, int channels)
{
    return cbl_graph_add(graph, &cbl_op_reshape, NULL,
                         &(cbl_shape){.n = 1, .d = depth, .h = rows, .w = cols, .c = channels}, &x, 1);
}
