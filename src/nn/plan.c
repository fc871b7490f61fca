#include "nn/plan.h"

#include "base/numbers.h"

static cbl_status find_shapes(cbl_plan *plan, cbl_error *err)
{
    const cbl_plan_config *config = &plan->config;
    int max_inputs = 0;
    for (int i = 0; i < plan->graph->count; i++)
        max_inputs = CBL_MAX(max_inputs, plan->graph->nodes[i].input_count);
    cbl_shape *inputs = CBL_NEW(&plan->pool, cbl_shape, max_inputs);
    if (!inputs) return cbl_out_of_memory(err);
    for (int i = 0; i < plan->graph->count; i++) {
        const cbl_node *node = &plan->graph->nodes[i];
        cbl_planned_node *planned = &plan->nodes[i];
        planned->buffer = -1;
        if (!planned->needed) continue;
        if (node->op == &cbl_op_input) {
            planned->shape = node->shape;
            planned->shape.n = config->batch;
            if (config->rows) planned->shape.h = config->rows;
            if (config->cols) planned->shape.w = config->cols;
            planned->wants_gradient = config->training && config->input_gradients;
            continue;
        }
        planned->wants_gradient = config->training && node->params[0];
        for (int k = 0; k < node->input_count; k++) {
            inputs[k] = plan->nodes[node->inputs[k]].shape;
            planned->wants_gradient |= plan->nodes[node->inputs[k]].wants_gradient;
        }
        CBL_TRY(cbl_node_shape(node, inputs, &planned->shape, err));
    }
    return CBL_OK;
}

/* Marks the nodes that the outputs need, and notes a reader of each. */
static void find_readers(cbl_plan *plan, int *reader)
{
    int last = plan->graph->count - 1;
    const int *outputs = plan->config.output_count ? plan->config.outputs : &last;
    for (int i = 0; i < CBL_MAX(1, plan->config.output_count); i++)
        plan->nodes[outputs[i]].needed = plan->nodes[outputs[i]].is_output = true;
    for (int i = last; i >= 0; i--) {
        const cbl_node *node = &plan->graph->nodes[i];
        plan->nodes[i].needed |= node->op == &cbl_op_input;
        if (!plan->nodes[i].needed) continue;
        for (int k = 0; k < node->input_count; k++) {
            plan->nodes[node->inputs[k]].needed = true;
            plan->nodes[node->inputs[k]].readers++;
            reader[node->inputs[k]] = i;
        }
    }
}

typedef struct {
    const cbl_plan *plan;
    int *reader;
    bool *absorbed;
} fusion;

/* The only reader of a step's result, if nothing else needs that result and no step has taken the reader. */
static const cbl_node *follower(const fusion *f, const cbl_step *step)
{
    const cbl_planned_node *result = &f->plan->nodes[step->result];
    int next = f->reader[step->result];
    return result->readers == 1 && !result->is_output && !f->absorbed[next] ? &f->plan->graph->nodes[next]
                                                                            : NULL;
}

static const cbl_node *absorb(const fusion *f, cbl_step *step)
{
    step->result = f->reader[step->result];
    f->absorbed[step->result] = true;
    return follower(f, step);
}

/* Takes in what follows an op, in this order: a scale and shift, an addition and a ReLU. */
static void fuse(const fusion *f, cbl_step *step)
{
    const bool training = f->plan->config.training;
    const cbl_node *next = follower(f, step);
    step->is_centred = next && next->op == &cbl_op_batch_norm && training;
    if (next && step->node->op->folds && next->op->affine && !training) {
        step->folded = next;
        next = absorb(f, step);
    }
    if (!step->node->op->fuses) return;
    if (next && next->op == &cbl_op_add) {
        step->residual = next->inputs[next->inputs[0] == step->result];
        next = absorb(f, step);
    }
    if (next && next->op == &cbl_op_relu) {
        step->relu = true;
        absorb(f, step);
    }
}

cbl_status cbl_plan_steps(cbl_plan *plan, const cbl_graph *graph, const cbl_plan_config *config,
                          cbl_error *err)
{
    CBL_TRY(cbl_graph_check(graph, err));
    if (graph->count == 0) return cbl_fail(err, CBL_ERR_INPUT, "the network has no layers");
    *plan = (cbl_plan){.graph = graph, .config = *config};
    cbl_pool *pool = &plan->pool;
    plan->nodes = CBL_NEW(pool, cbl_planned_node, graph->count);
    plan->steps = CBL_NEW(pool, cbl_step, graph->count);
    plan->values = CBL_NEW(pool, cbl_buffer, 2, graph->count); /* The gradients follow the values. */
    fusion f = {plan, CBL_NEW(pool, int, graph->count), CBL_NEW(pool, bool, graph->count)};
    if (pool->failed) return cbl_out_of_memory(err);
    find_readers(plan, f.reader);
    CBL_TRY(find_shapes(plan, err));

    /* A step runs in the place of its last node, by which time its residual is ready. */
    for (int i = 0; i < graph->count; i++) {
        if (!plan->nodes[i].needed || f.absorbed[i]) continue;
        const cbl_node *node = &graph->nodes[i];
        cbl_step step = {.node = node,
                         .residual = -1,
                         .result = i,
                         .reads_data = node->input_count && graph->nodes[node->inputs[0]].op == &cbl_op_input,
                         .idle = node->op == &cbl_op_input};
        fuse(&f, &step);
        plan->steps[step.result] = step;
    }
    for (int i = 0; i < graph->count; i++)
        if (plan->steps[i].node) plan->steps[plan->step_count++] = plan->steps[i];
    return CBL_OK;
}

void cbl_plan_free(cbl_plan *plan)
{
    cbl_pool_free(&plan->pool);
}
