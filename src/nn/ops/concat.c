/* Joins channels. The planner makes this a view where it can, and these copies are the fallback. */
#include "nn/cpu/team.h"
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

/* Cuts the first `count` channels off `rest`. */
static cbl_tensor take_channels(cbl_tensor *rest, int count)
{
    cbl_tensor part = *rest;
    part.shape.c = count;
    rest->data += count;
    return part;
}

static void forward(const cbl_step *step)
{
    cbl_tensor rest = step->y;
    for (int i = 0; i < step->node->input_count; i++)
        cbl_combine_into(step->kernels, take_channels(&rest, step->x[i].shape.c),
                         (cbl_combination){.terms = {cbl_term_of(step->x[i], NULL)}});
}

static void backward(const cbl_step *step)
{
    cbl_tensor rest = step->dy;
    for (int i = 0; i < step->node->input_count; i++)
        cbl_pass_gradient(step->kernels, step->dx[i], take_channels(&rest, step->x[i].shape.c));
}

const cbl_op cbl_op_concat = {
    .name = "concat",
    .inputs = -1,
    .shape = shape,
    .forward = forward,
    .backward = backward,
    .overwrites = true,
    .row_reach = cbl_reach_none,
};

int cbl_concat(cbl_graph *graph, const int *nodes, int count)
{
    return count == 1 ? nodes[0] : cbl_graph_add(graph, &cbl_op_concat, NULL, NULL, nodes, count);
}
