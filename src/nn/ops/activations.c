/* Functions of one value. A ReLU after an op that fuses costs nothing, since that op applies it. */
#include "nn/layers.h"

static const cbl_option leak_table[] = {
    {.name = "slope", .type = CBL_OPT_REAL, .initial = "0.2", .min = 0, .max = 1},
    {0},
};

#define ACTIVATION .inputs = 1, .overwrites = true, .row_reach = cbl_reach_none

const cbl_op cbl_op_relu = {.name = "relu", ACTIVATION};
const cbl_op cbl_op_sigmoid = {.name = "sigmoid", ACTIVATION};
const cbl_op cbl_op_tanh = {.name = "tanh", ACTIVATION};
const cbl_op cbl_op_leaky_relu = {
    .name = "leaky_relu", .attributes = leak_table, .attributes_size = sizeof(double), ACTIVATION};

int cbl_relu(cbl_graph *graph, int x)
{
    return cbl_graph_add(graph, &cbl_op_relu, NULL, NULL, &x, 1);
}

int cbl_sigmoid(cbl_graph *graph, int x)
{
    return cbl_graph_add(graph, &cbl_op_sigmoid, NULL, NULL, &x, 1);
}

int cbl_tanh(cbl_graph *graph, int x)
{
    return cbl_graph_add(graph, &cbl_op_tanh, NULL, NULL, &x, 1);
}

int cbl_leaky_relu(cbl_graph *graph, int x, double slope)
{
    return cbl_graph_add(graph, &cbl_op_leaky_relu, NULL, &slope, &x, 1);
}
