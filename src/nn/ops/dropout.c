/* In training, zeroes a random share of the values and scales the others by 1 / (1 - share). In inference it
 * does nothing. The mask is a function of the net's seed, the node and the value's place, so the backward
 * pass makes it again, and threads do not change it. Source: Srivastava et al., "Dropout: a simple way to
 * prevent neural networks from overfitting", JMLR 2014. */
#include "nn/cpu/team.h"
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

static void mask(const cbl_step *step, cbl_tensor from, cbl_gradient to)
{
    cbl_range mine = cbl_my_positions(from.shape);
    cbl_random random = step->random;
    step->kernels->drop(
        &(cbl_dropping){.rows = mine.end - mine.first,
                        .cols = from.shape.c,
                        .x = cbl_tensor_at(from, mine.first),
                        .y = cbl_tensor_at(to.tensor, mine.first),
                        .x_stride = from.stride,
                        .y_stride = to.tensor.stride,
                        .accumulate = !to.fresh,
                        .share = (float)*(const double *)step->node->attributes,
                        .counter = (uint32_t)(cbl_random_bits(&random) + mine.first * from.shape.c)});
}

static void forward(const cbl_step *step)
{
    if (step->training)
        mask(step, step->x[0], (cbl_gradient){step->y, true});
    else
        cbl_combine_into(step->kernels, step->y, (cbl_combination){.terms = {cbl_term_of(step->x[0], NULL)}});
}

static void backward(const cbl_step *step)
{
    mask(step, step->dy, step->dx[0]);
}

const cbl_op cbl_op_dropout = {
    .name = "dropout",
    .attributes = attribute_table,
    .attributes_size = sizeof(double),
    .inputs = 1,
    .shape = shape,
    .forward = forward,
    .backward = backward,
    .overwrites = true,
    .row_reach = cbl_reach_none,
};

int cbl_dropout(cbl_graph *graph, int x, double share)
{
    return share == 0 ? x : cbl_graph_add(graph, &cbl_op_dropout, NULL, &share, &x, 1);
}
