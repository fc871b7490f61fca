/* Dropout on the CPU. The mask is a function of the net's seed, the node and the value's place, so the
 * backward pass can make it again, and the number of threads does not change it. */
#include "nn/cpu/team.h"

static void mask(const cbl_cpu_step *step, cbl_tensor from, cbl_gradient to)
{
    cbl_range mine = cbl_my_positions(from.shape);
    cbl_random random = step->random;
    step->kernels->drop(
        &(cbl_dropout_mask){.rows = mine.end - mine.first,
                            .cols = from.shape.c,
                            .x = cbl_tensor_at(from, mine.first),
                            .y = cbl_tensor_at(to.tensor, mine.first),
                            .x_stride = from.stride,
                            .y_stride = to.tensor.stride,
                            .accumulate = !to.overwrite,
                            .share = (float)*(const double *)step->node->attributes,
                            .counter = (uint32_t)(cbl_random_bits(&random) + mine.first * from.shape.c)});
}

static void forward(const cbl_cpu_step *step)
{
    if (step->training)
        mask(step, step->x[0], (cbl_gradient){step->y, true});
    else
        cbl_combine_into(step->kernels, step->y, (cbl_combination){.terms = {cbl_term_of(step->x[0], NULL)}});
}

static void backward(const cbl_cpu_step *step)
{
    mask(step, step->dy, step->dx[0]);
}

const cbl_cpu_op cbl_cpu_op_dropout = {.forward = forward, .backward = backward};
