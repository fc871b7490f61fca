/* ReLU, leaky ReLU, sigmoid and tanh on the CPU. The backward pass finds each slope from the output. */
#include "nn/cpu/team.h"

static void activate(const cbl_cpu_step *step, cbl_tensor x, cbl_tensor dy, cbl_gradient to)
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
        .accumulate = !to.overwrite});
}

static void forward(const cbl_cpu_step *step)
{
    activate(step, step->x[0], (cbl_tensor){0}, (cbl_gradient){step->y, true});
}

static void backward(const cbl_cpu_step *step)
{
    activate(step, step->y, step->dy, step->dx[0]);
}

const cbl_cpu_op cbl_cpu_op_relu = {.forward = forward, .backward = backward};
const cbl_cpu_op cbl_cpu_op_leaky_relu = {.forward = forward, .backward = backward};
const cbl_cpu_op cbl_cpu_op_sigmoid = {.forward = forward, .backward = backward};
const cbl_cpu_op cbl_cpu_op_tanh = {.forward = forward, .backward = backward};
