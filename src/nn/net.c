/* Runs a plan on whole tensors, forward and backward. */
#include "nn/net.h"

#include <limits.h>
#include <stdlib.h>

#include "nn/cpu/team.h"
#include "nn/plan.h"

/* The gradients to clear before a step runs backward. */
typedef struct {
    int *to_clear, clear_count; /* buffers of gradients that are first written in part, or added to */
} backward_step;

struct cbl_net {
    cbl_plan plan;
    cbl_buffer *gradients; /* laid out as the values' buffers are */
    backward_step *backward;
};

cbl_tensor cbl_net_value(const cbl_net *net, int node)
{
    return cbl_plan_tensor(&net->plan, &net->plan.buffers[net->plan.nodes[node].buffer], node);
}

cbl_tensor cbl_net_gradient(const cbl_net *net, int node)
{
    cbl_tensor gradient = cbl_plan_tensor(&net->plan, &net->gradients[net->plan.nodes[node].buffer], node);
    const cbl_planned_node *planned = &net->plan.nodes[node];
    if (!planned->wants_gradient && !planned->is_output) gradient.data = NULL;
    return gradient;
}

static bool has_backward(const cbl_plan *plan, const cbl_planned_step *planned)
{
    return !planned->idle && plan->nodes[planned->result].wants_gradient;
}

/* Notes that a step adds to a node's gradient. Returns true if it may overwrite instead. */
static bool plan_write(cbl_net *net, backward_step *backward, int node, bool can_overwrite, int time)
{
    const cbl_planned_node *planned = &net->plan.nodes[node];
    if (!planned->wants_gradient) return false;
    cbl_buffer *buffer = &net->gradients[planned->buffer];
    bool is_first = buffer->first > buffer->last;
    cbl_buffer_use(buffer, time);
    if (is_first && can_overwrite && planned->shape.c == buffer->channels) return true;
    if (is_first) backward->to_clear[backward->clear_count++] = planned->buffer;
    return false;
}

static cbl_status plan_backward(cbl_net *net, cbl_error *err)
{
    cbl_plan *plan = &net->plan;
    if (!(net->backward = CBL_NEW(&plan->pool, backward_step, plan->step_count)))
        return cbl_out_of_memory(err);
    for (int i = 0; i < plan->graph->count; i++)
        if (plan->nodes[i].is_output) cbl_buffer_use(&net->gradients[plan->nodes[i].buffer], 0);
    /* Values last until the step that first wrote them has run backward. */
    int end = 2 * plan->step_count - 1;
    for (int i = 0; i < plan->buffer_count; i++)
        cbl_buffer_use(&plan->buffers[i], end - plan->buffers[i].first);

    for (int i = plan->step_count - 1; i >= 0; i--) {
        cbl_planned_step *planned = &plan->steps[i];
        const cbl_node *node = planned->step.node;
        const cbl_planned_node *result = &plan->nodes[planned->result];
        backward_step *backward = &net->backward[i];
        if (result->is_output || (node->op == &cbl_op_input && result->wants_gradient)) {
            cbl_buffer_use(&net->gradients[result->buffer], 0);
            cbl_buffer_use(&net->gradients[result->buffer], INT_MAX);
        }
        if (!has_backward(plan, planned)) continue;
        backward->to_clear = CBL_NEW(&plan->pool, int, node->input_count + 1);
        if (!backward->to_clear) return cbl_out_of_memory(err);
        cbl_buffer_use(&net->gradients[result->buffer], end - i);
        if (planned->residual >= 0)
            planned->step.residual_gradient.fresh =
                plan_write(net, backward, planned->residual, true, end - i);
        for (int k = 0; k < node->input_count; k++)
            planned->step.dx[k].fresh =
                plan_write(net, backward, node->inputs[k], node->op->overwrites, end - i);
    }
    return CBL_OK;
}

static void bind_tensors(cbl_net *net, int index)
{
    cbl_planned_step *planned = &net->plan.steps[index];
    cbl_step *step = &planned->step;
    step->y = cbl_net_value(net, planned->result);
    step->dy = cbl_net_gradient(net, planned->result);
    for (int k = 0; k < step->node->input_count; k++) {
        step->x[k] = cbl_net_value(net, step->node->inputs[k]);
        step->dx[k].tensor = cbl_net_gradient(net, step->node->inputs[k]);
    }
    if (planned->residual < 0) return;
    step->residual = cbl_net_value(net, planned->residual);
    step->residual_gradient.tensor = cbl_net_gradient(net, planned->residual);
}

static cbl_status compile(cbl_net *net, const cbl_job *job, const cbl_graph *graph,
                          const cbl_net_config *config, cbl_error *err)
{
    cbl_plan *plan = &net->plan;
    CBL_TRY(cbl_plan_steps(plan, job, graph, config, err));
    cbl_plan_place(plan);
    net->gradients = plan->buffers + plan->buffer_count;
    for (int i = 0; i < plan->buffer_count; i++)
        net->gradients[i] =
            (cbl_buffer){plan->buffers[i].shape, plan->buffers[i].channels, .first = INT_MAX, .last = -1};
    if (config->training) CBL_TRY(plan_backward(net, err));
    CBL_TRY(cbl_plan_allocate(plan, 2 * plan->buffer_count, err));
    for (int i = 0; i < plan->step_count; i++) bind_tensors(net, i);
    cbl_net_seed(net, 0);
    return cbl_plan_prepare(plan, err);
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
    if (net) cbl_plan_free(&net->plan);
    free(net);
}

void cbl_net_seed(cbl_net *net, uint64_t seed)
{
    for (int i = 0; i < net->plan.step_count; i++)
        net->plan.steps[i].step.random = cbl_random_stream(seed, net->plan.steps[i].result);
}

static void run_forward(void *context)
{
    const cbl_plan *plan = context;
    for (int i = 0; i < plan->step_count; i++)
        if (!plan->steps[i].idle) cbl_plan_run_step(&plan->steps[i], CBL_FORWARD, (cbl_range){0});
}

void cbl_net_forward(cbl_net *net)
{
    cbl_plan_run(&net->plan, run_forward, &net->plan);
}

static void run_backward(void *context)
{
    const cbl_net *net = context;
    for (int i = net->plan.step_count - 1; i >= 0; i--) {
        if (!has_backward(&net->plan, &net->plan.steps[i])) continue;
        for (int k = 0; k < net->backward[i].clear_count; k++) {
            const cbl_buffer *buffer = &net->gradients[net->backward[i].to_clear[k]];
            cbl_clear((cbl_tensor){buffer->data, buffer->shape, buffer->shape.c});
            cbl_barrier_wait(net->plan.barrier);
        }
        cbl_plan_run_step(&net->plan.steps[i], CBL_BACKWARD, (cbl_range){0});
    }
}

void cbl_net_backward(cbl_net *net)
{
    cbl_plan_run(&net->plan, run_backward, net);
}
