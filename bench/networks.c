#include "networks.h"

#include <math.h>

#include "base/random.h"
#include "nn/op.h"

/* A convolution's weights end in the axis of its maps. */
static double fan_in(const cbl_param *weight)
{
    return (double)weight->count / weight->dims[weight->rank - 1];
}

void bench_perturb(cbl_params *params, uint64_t seed)
{
    for (int i = 0; i < params->count; i++) {
        cbl_param *param = params->items[i];
        cbl_random random = cbl_random_stream(seed, i);
        double deviation = param->kind == CBL_PARAM_WEIGHT ? 0.5 / sqrt(fan_in(param)) : 0.1;
        for (size_t k = 0; k < param->count; k++) {
            double noise = deviation * cbl_random_normal(&random);
            /* A variance must stay positive. */
            param->value[k] += (float)(param->kind == CBL_PARAM_STATISTIC ? fabs(noise) : noise);
        }
    }
    params->version++;
}

double bench_multiply_adds(const cbl_graph *graph)
{
    double total = 0;
    for (const cbl_node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        if (node->op == &cbl_op_conv) total += (double)cbl_elements(node->shape) * fan_in(node->params[0]);
    return total;
}
