/* Concatenation on the CPU, by copying. It runs only where the plan could not make the result a view. */
#include "nn/cpu/team.h"

/* Cuts the first `count` channels off `rest`. */
static cbl_tensor take_channels(cbl_tensor *rest, int count)
{
    cbl_tensor part = *rest;
    part.shape.c = count;
    rest->data += count;
    return part;
}

static void forward(const cbl_cpu_step *step)
{
    cbl_tensor rest = step->y;
    for (int i = 0; i < step->node->input_count; i++)
        cbl_combine_into(step->kernels, take_channels(&rest, step->x[i].shape.c),
                         (cbl_combination){.terms = {cbl_term_of(step->x[i], NULL)}});
}

static void backward(const cbl_cpu_step *step)
{
    cbl_tensor rest = step->dy;
    for (int i = 0; i < step->node->input_count; i++)
        cbl_pass_gradient(step->kernels, step->dx[i], take_channels(&rest, step->x[i].shape.c));
}

const cbl_cpu_op cbl_cpu_op_concat = {.forward = forward, .backward = backward};
