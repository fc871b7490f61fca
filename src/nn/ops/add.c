/* y = a + b. Where one of them comes from an op that fuses, that op does the work. */
#include "nn/layers.h"

static const char *shape(const void *attributes, const cbl_shape *x, int count, cbl_shape *y)
{
    (void)attributes, (void)count;
    *y = x[0];
    return cbl_same_shape(x[0], x[1]) ? NULL : "its inputs differ in shape";
}

const cbl_op cbl_op_add = {
    .name = "add",
    .inputs = 2,
    .shape = shape,
    .fuses = true,
    .overwrites = true,
    .row_reach = cbl_reach_none,
};

int cbl_add(cbl_graph *graph, int a, int b)
{
    return cbl_graph_add(graph, &cbl_op_add, NULL, NULL, (int[]){a, b}, 2);
}
