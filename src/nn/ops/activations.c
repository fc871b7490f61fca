/* Functions of one value. Each one's slope follows from its output. A ReLU after an op that fuses costs
 * nothing, as that op applies it. */
#include "nn/cpu/team.h"
#include "nn/layers.h"

static void activate(const cbl_step *step, cbl_tensor x, cbl_tensor dy, cbl_gradient to)
{
    const cbl_op *op = step->node->op;
    cbl_range mine = cbl_my_positions(x.shape);
    step->kernels->activate(&(cbl_activation){
        .function = op == &cbl_op_sigmoid ? CBL_SIGMOID
                    : op == &cbl_op_tanh  ? CBL_TANH
                                          : CBL_LEAKY_RELU,
        .leak = op == &cbl_op_leaky_relu ? (float)*(const double *)step->node->attributes : 0,
        .rows = mine.end - mine.first,
        .cols = x.shape.c,
        .x = cbl_tensor_at(x, mine.first),
        .dy = dy.data ? cbl_tensor_at(dy, mine.first) : NULL,
        .y = cbl_tensor_at(to.tensor, mine.first),
        .x_stride = x.stride,
        .dy_stride = dy.stride,
        .y_stride = to.tensor.stride,
        .accumulate = !to.fresh});
}

static void forward(const cbl_step *step)
{
    activate(step, step->x[0], (cbl_tensor){0}, (cbl_gradient){step->y, true});
}

static void backward(const cbl_step *step)
{
    activate(step, step->y, step->dy, step->dx[0]);
}

static const cbl_option leak_table[] = {
    {.name = "slope", .type = CBL_OPT_REAL, .initial = "0.2", .min = 0, .max = 1},
    {0},
};

#define ACTIVATION                                                                                           \
    .inputs = 1, .forward = forward, .backward = backward, .overwrites = true, .row_reach = cbl_reach_none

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
