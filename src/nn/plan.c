#include "nn/plan.h"

#include <omp.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "kernels/denormals.h"

static cbl_status find_shapes(cbl_plan *plan, cbl_error *err)
{
    const cbl_net_config *config = &plan->config;
    cbl_shape *inputs = CBL_NEW(&plan->pool, cbl_shape, CBL_MAX_NODES);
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
        for (int k = 0; plan->nodes[i].needed && k < node->input_count; k++) {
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
static const cbl_node *follower(const fusion *f, const cbl_planned_step *planned)
{
    const cbl_planned_node *result = &f->plan->nodes[planned->result];
    int next = f->reader[planned->result];
    return result->readers == 1 && !result->is_output && !f->absorbed[next] ? &f->plan->graph->nodes[next]
                                                                            : NULL;
}

static const cbl_node *absorb(const fusion *f, cbl_planned_step *planned)
{
    planned->result = f->reader[planned->result];
    f->absorbed[planned->result] = true;
    return follower(f, planned);
}

/* Takes in what follows an op, in this order: a scale and shift, an addition and a ReLU. */
static void fuse(const fusion *f, cbl_planned_step *planned)
{
    cbl_step *step = &planned->step;
    const cbl_node *next = follower(f, planned);
    step->is_centred = next && next->op == &cbl_op_batch_norm && step->training;
    if (next && step->node->op->folds && next->op->affine && !step->training) {
        step->folded = next;
        next = absorb(f, planned);
    }
    if (!step->node->op->fuses) return;
    if (next && next->op == &cbl_op_add) {
        planned->residual = next->inputs[next->inputs[0] == planned->result];
        next = absorb(f, planned);
    }
    if (next && next->op == &cbl_op_relu) {
        step->relu = true;
        absorb(f, planned);
    }
}

cbl_status cbl_plan_steps(cbl_plan *plan, const cbl_job *job, const cbl_graph *graph,
                          const cbl_net_config *config, cbl_error *err)
{
    CBL_TRY(cbl_graph_check(graph, err));
    if (graph->count == 0) return cbl_fail(err, CBL_ERR_INPUT, "the network has no layers");
    *plan = (cbl_plan){.job = job, .graph = graph, .config = *config};
    cbl_pool *pool = &plan->pool;
    plan->nodes = CBL_NEW(pool, cbl_planned_node, graph->count);
    plan->steps = CBL_NEW(pool, cbl_planned_step, graph->count);
    plan->buffers = CBL_NEW(pool, cbl_buffer, 2, graph->count);
    plan->barrier = cbl_pool_copy(pool, &(cbl_barrier)CBL_BARRIER_INITIALISER, 1, sizeof(cbl_barrier));
    fusion f = {plan, CBL_NEW(pool, int, graph->count), CBL_NEW(pool, bool, graph->count)};
    if (pool->failed) return cbl_out_of_memory(err);
    find_readers(plan, f.reader);
    CBL_TRY(find_shapes(plan, err));

    /* A step runs in the place of its last node, by when its residual is ready. */
    const cbl_kernels *kernels = config->kernels ? config->kernels : cbl_kernels_select();
    bool rounds =
        job->precision == CBL_PRECISION_BF16 || (job->precision == CBL_PRECISION_AUTO && config->training);
    for (int i = 0; i < graph->count; i++) {
        if (!plan->nodes[i].needed || f.absorbed[i]) continue;
        const cbl_node *node = &graph->nodes[i];
        /* An input is data, whose detail may be small beside its level, and would be rounded away. */
        bool reads_data = node->input_count && graph->nodes[node->inputs[0]].op == &cbl_op_input;
        cbl_planned_step planned = {
            .step = {node, kernels, rounds && !reads_data ? cbl_kernels_bf16(kernels) : NULL, plan->barrier,
                     config->training, .x = CBL_NEW(pool, cbl_tensor, node->input_count),
                     .dx = CBL_NEW(pool, cbl_gradient, node->input_count)},
            .result = i,
            .residual = -1,
            .idle = !node->op->forward};
        fuse(&f, &planned);
        plan->steps[planned.result] = planned;
    }
    for (int i = 0; i < graph->count; i++)
        if (plan->steps[i].step.node) plan->steps[plan->step_count++] = plan->steps[i];
    return pool->failed ? cbl_out_of_memory(err) : CBL_OK;
}

static bool is_first_to_pack(const cbl_plan *plan, int index)
{
    const cbl_pack_entry *entry = plan->steps[index].step.packed;
    if (!entry) return false;
    for (int i = 0; i < index; i++)
        if (plan->steps[i].step.packed == entry) return false;
    return true;
}

cbl_status cbl_plan_prepare(cbl_plan *plan, cbl_error *err)
{
    cbl_pack_cache *shared = plan->config.training ? NULL : plan->graph->params->pack_cache;
    plan->pack_cache = shared ? shared : cbl_pack_cache_new(&plan->pool);
    if (!plan->pack_cache) return cbl_out_of_memory(err);
    size_t scratch_size = 0;
    for (int i = 0; i < plan->step_count; i++) {
        cbl_step *step = &plan->steps[i].step;
        step->pack_cache = plan->pack_cache;
        if (step->node->op->prepare) step->node->op->prepare(step, &plan->pool);
        if (plan->pool.failed) return cbl_out_of_memory(err);
        plan->steps[i].packs = is_first_to_pack(plan, i);
        scratch_size = CBL_MAX(scratch_size, cbl_round_up(step->scratch_size, 16));
    }
    float *scratch = CBL_NEW(&plan->pool, float, scratch_size, plan->job->threads);
    for (int i = 0; i < plan->step_count; i++) {
        plan->steps[i].step.scratch = scratch;
        plan->steps[i].step.scratch_size = scratch_size;
    }
    if (!scratch) return cbl_out_of_memory(err);
    size_t bytes = plan->pool.bytes + cbl_pack_cache_bytes(plan->pack_cache);
    return cbl_require_memory(plan->job, (double)bytes, "the network", err);
}

static void pack_step(void *context)
{
    const cbl_step *step = context;
    step->node->op->pack(step);
}

void cbl_plan_run(cbl_plan *plan, void (*work)(void *context), void *context)
{
    bool stale = !plan->packed || plan->packed_version != plan->graph->params->version;
    plan->packed = true;
    plan->packed_version = plan->graph->params->version;
#pragma omp parallel num_threads(plan->job->threads)
    {
        cbl_float_mode mode = cbl_flush_denormals();
        if (stale) {
#pragma omp for schedule(dynamic) nowait
            for (int i = 0; i < plan->step_count; i++) {
                cbl_step *step = &plan->steps[i].step;
                if (plan->steps[i].packs)
                    cbl_pack_entry_fill(step->packed, plan->packed_version, pack_step, step);
            }
            cbl_barrier_wait(plan->barrier);
        }
        work(context);
        cbl_restore_float_mode(mode);
    }
}

void cbl_plan_run_step(cbl_planned_step *planned, cbl_direction direction, cbl_range rows)
{
    cbl_step step = planned->step;
    step.rows = rows;
    double start = cbl_now();
    (direction == CBL_FORWARD ? step.node->op->forward : step.node->op->backward)(&step);
    cbl_barrier_wait(step.barrier);
    if (omp_get_thread_num() != 0) return;
    planned->timings[direction].seconds += cbl_now() - start;
    planned->timings[direction].runs += step.banded ? (double)(rows.end - rows.first) / step.y.shape.h : 1;
}

void cbl_plan_free(cbl_plan *plan)
{
    for (int i = 0; i < plan->step_count && plan->job->profile; i++)
        cbl_profile_step(plan->job, &plan->steps[i].step, plan->steps[i].timings);
    cbl_pool_free(&plan->pool);
}
