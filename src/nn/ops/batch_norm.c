/* Batch normalisation: y = scale (x - mean) / sqrt(variance + epsilon) + shift, for each channel. Training
 * uses the batch's mean and variance, and inference their running averages.
 * Source: Ioffe and Szegedy, "Batch normalization", ICML 2015. */
#include "nn/ops/batch_norm.h"

#include <math.h>

#include "nn/layers.h"

static int describe_params(const void *attributes, cbl_shape x, cbl_param *params)
{
    (void)attributes;
    params[CBL_NORM_SCALE] =
        (cbl_param){.name = "scale", .kind = CBL_PARAM_OFFSET, .rank = 1, .dims = {x.c}, .mean = 1};
    params[CBL_NORM_SHIFT] =
        (cbl_param){.name = "shift", .kind = CBL_PARAM_OFFSET, .rank = 1, .dims = {x.c}, .mean = 0};
    params[CBL_NORM_MEAN] =
        (cbl_param){.name = "mean", .kind = CBL_PARAM_STATISTIC, .rank = 1, .dims = {x.c}, .mean = 0};
    params[CBL_NORM_VARIANCE] =
        (cbl_param){.name = "variance", .kind = CBL_PARAM_STATISTIC, .rank = 1, .dims = {x.c}, .mean = 1};
    return 4;
}

static void affine(const cbl_node *node, float *scale, float *shift)
{
    cbl_param *const *p = node->params;
    for (int c = 0; c < node->shape.c; c++) {
        scale[c] =
            (float)(p[CBL_NORM_SCALE]->value[c] / sqrt(p[CBL_NORM_VARIANCE]->value[c] + CBL_NORM_EPSILON));
        shift[c] = p[CBL_NORM_SHIFT]->value[c] - scale[c] * p[CBL_NORM_MEAN]->value[c];
    }
}

const cbl_op cbl_op_batch_norm = {
    .name = "batch_norm",
    .inputs = 1,
    .params = describe_params,
    .fuses = true,
    .overwrites = true,
    .affine = affine,
    .row_reach = cbl_reach_none,
};

int cbl_batch_norm(cbl_graph *graph, const char *name, int x)
{
    return cbl_graph_add(graph, &cbl_op_batch_norm, name, NULL, &x, 1);
}
