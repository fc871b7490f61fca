/* A tensor that the caller fills. */
#include "nn/layers.h"

static const cbl_option attribute_table[] = {CBL_SHAPE_ATTRIBUTES, {0}};

static const char *shape(const void *attributes, const cbl_shape *x, int count, cbl_shape *y)
{
    (void)x, (void)count;
    *y = *(const cbl_shape *)attributes;
    y->n = 1;
    return y->d < 1 || y->h < 1 || y->w < 1 || y->c < 1 ? "it is empty" : NULL;
}

const cbl_op cbl_op_input = {
    .name = "input",
    .attributes = attribute_table,
    .attributes_size = sizeof(cbl_shape),
    .shape = shape,
    .row_reach = cbl_reach_none,
};

int cbl_input(cbl_graph *graph, const char *name, int depth, int rows, int cols, int channels)
{
    return cbl_graph_add(graph, &cbl_op_input, name,
                         &(cbl_shape){.n = 1, .d = depth, .h = rows, .w = cols, .c = channels}, NULL, 0);
}
