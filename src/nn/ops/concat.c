/* Joins the channels of its inputs. Where it can, the plan has them written side by side, so that nothing is
 * copied. */
#include "nn/layers.h"

static const char *shape(const void *attributes, const cbl_shape *x, int count, cbl_shape *y)
{
    (void)attributes;
    *y = x[0];
    for (int i = 1; i < count; i++) {
        if (!cbl_same_positions(x[i], x[0])) return "its inputs differ in size";
        if (x[i].c > INT32_MAX - y->c) return "it has too many channels";
        y->c += x[i].c;
    }
    return NULL;
}

const cbl_op cbl_op_concat = {
    .name = "concat",
    .inputs = -1,
    .shape = shape,
    .overwrites = true,
    .row_reach = cbl_reach_none,
};

int cbl_concat(cbl_graph *graph, const int *nodes, int count)
{
    return count == 1 ? nodes[0] : cbl_graph_add(graph, &cbl_op_concat, NULL, NULL, nodes, count);
}
