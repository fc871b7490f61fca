/* In training, zeroes a random share of the values and scales the others by 1 / (1 - share). In inference it
 * does nothing. Source: Srivastava et al., "Dropout: a simple way to prevent neural networks from
 * overfitting", JMLR 2014. */
#include "nn/layers.h"

static const cbl_option attribute_table[] = {
    {.name = "share", .type = CBL_OPT_REAL, .initial = "0.5", .min = 0, .max = 1},
    {0},
};

static const char *shape(const void *attributes, const cbl_shape *x, int count, cbl_shape *y)
{
    (void)count;
    double share = *(const double *)attributes;
    *y = *x;
    return share >= 0 && share < 1 ? NULL : "its share must be at least 0 and below 1";
}

const cbl_op cbl_op_dropout = {
    .name = "dropout",
    .attributes = attribute_table,
    .attributes_size = sizeof(double),
    .inputs = 1,
    .shape = shape,
    .overwrites = true,
    .row_reach = cbl_reach_none,
};

int cbl_dropout(cbl_graph *graph, int x, double share)
{
    return share == 0 ? x : cbl_graph_add(graph, &cbl_op_dropout, NULL, &share, &x, 1);
}
