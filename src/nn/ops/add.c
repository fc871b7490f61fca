/* y = a + b. Where one of them comes from an op that fuses, that op does the work. */
#include "nn/cpu/team.h"
#include "nn/layers.h"

static const char *shape(const void *attributes, const cbl_shape *x, int count, cbl_shape *y)
{
    (void)attributes, (void)count;
    *y = x[0];
    return cbl_same_shape(x[0], x[1]) ? NULL : "its inputs differ in shape";
}

static void forward(const cbl_step *step)
{
    cbl_combine_into(step->kernels, step->y,
                     (cbl_combination){.terms = {cbl_term_of(step->x[0], NULL), cbl_term_of(step->x[1], NULL),
                                                 cbl_term_of(step->residual, NULL)},
                                       .relu = step->relu});
}

static void backward(const cbl_step *step)
{
    cbl_unfuse(step, NULL);
    cbl_pass_gradient(step->kernels, step->dx[0], step->dy);
    cbl_pass_gradient(step->kernels, step->dx[1], step->dy);
}

const cbl_op cbl_op_add = {
    .name = "add",
    .inputs = 2,
    .shape = shape,
    .forward = forward,
    .backward = backward,
    .fuses = true,
    .overwrites = true,
    .row_reach = cbl_reach_none,
};

int cbl_add(cbl_graph *graph, int a, int b)
{
    return cbl_graph_add(graph, &cbl_op_add, NULL, NULL, (int[]){a, b}, 2);
}
