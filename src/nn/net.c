/* A net is a plan, and the back end that runs it. The calls into nn/cpu/ here are all that it asks of a back
 * end. */
#include "nn/net.h"

#include <stdlib.h>

#include "nn/cpu/batch.h"
#include "nn/plan.h"

struct cbl_net {
    cbl_plan plan;
    cbl_executor executor;
};

static cbl_status compile(cbl_net *net, const cbl_job *job, const cbl_graph *graph,
                          const cbl_net_config *config, cbl_error *err)
{
    const cbl_plan_config wanted = {.batch = config->batch,
                                    .rows = config->rows,
                                    .cols = config->cols,
                                    .training = config->training,
                                    .input_gradients = config->input_gradients,
                                    .outputs = config->outputs,
                                    .output_count = config->output_count};
    CBL_TRY(cbl_plan_steps(&net->plan, graph, &wanted, err));
    cbl_plan_values(&net->plan);
    if (config->training) CBL_TRY(cbl_plan_gradients(&net->plan, err));
    CBL_TRY(cbl_plan_arena(&net->plan, err));
    return cbl_batch_compile(&net->executor, job, &net->plan, config->kernels, err);
}

cbl_status cbl_net_compile(cbl_net **net, const cbl_job *job, const cbl_graph *graph,
                           const cbl_net_config *config, cbl_error *err)
{
    if (!(*net = calloc(1, sizeof **net))) return cbl_out_of_memory(err);
    cbl_status status = compile(*net, job, graph, config, err);
    if (status) {
        cbl_net_free(*net);
        *net = NULL;
    }
    return status;
}

void cbl_net_free(cbl_net *net)
{
    if (!net) return;
    cbl_executor_free(&net->executor);
    cbl_plan_free(&net->plan);
    free(net);
}

cbl_tensor cbl_net_value(const cbl_net *net, int node)
{
    return cbl_executor_value(&net->executor, node);
}

cbl_tensor cbl_net_gradient(const cbl_net *net, int node)
{
    return cbl_executor_gradient(&net->executor, node);
}

void cbl_net_seed(cbl_net *net, uint64_t seed)
{
    cbl_batch_seed(&net->executor, seed);
}

void cbl_net_forward(cbl_net *net)
{
    cbl_batch_forward(&net->executor);
}

void cbl_net_backward(cbl_net *net)
{
    cbl_batch_backward(&net->executor);
}
