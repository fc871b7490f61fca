#include "nn/cpu/batch.h"

#include "nn/cpu/team.h"

static void bind_tensors(const cbl_executor *executor, const cbl_step *planned, cbl_cpu_step *step)
{
    step->y = cbl_executor_value(executor, planned->result);
    step->dy = cbl_executor_gradient(executor, planned->result);
    for (int k = 0; k < step->node->input_count; k++) {
        step->x[k] = cbl_executor_value(executor, step->node->inputs[k]);
        step->dx[k] = (cbl_gradient){cbl_executor_gradient(executor, step->node->inputs[k]),
                                     planned->runs_backward && planned->overwrites_input[k]};
    }
    if (planned->residual < 0) return;
    step->residual = cbl_executor_value(executor, planned->residual);
    step->residual_gradient =
        (cbl_gradient){cbl_executor_gradient(executor, planned->residual), planned->overwrites_residual};
}

cbl_status cbl_batch_compile(cbl_executor *executor, const cbl_job *job, const cbl_plan *plan,
                             const cbl_kernels *kernels, cbl_error *err)
{
    CBL_TRY(cbl_executor_start(executor, job, plan, kernels, err));
    for (int i = 0; i < plan->step_count; i++) bind_tensors(executor, &plan->steps[i], &executor->steps[i]);
    cbl_batch_seed(executor, 0);
    return cbl_executor_prepare(executor, err);
}

void cbl_batch_seed(cbl_executor *executor, uint64_t seed)
{
    for (int i = 0; i < executor->plan->step_count; i++)
        executor->steps[i].random = cbl_random_stream(seed, executor->plan->steps[i].result);
}

static void run_forward(void *context)
{
    const cbl_executor *executor = context;
    for (int i = 0; i < executor->plan->step_count; i++)
        if (!executor->plan->steps[i].idle) cbl_executor_run_step(executor, i, CBL_FORWARD, (cbl_range){0});
}

void cbl_batch_forward(cbl_executor *executor)
{
    cbl_executor_run(executor, run_forward, executor);
}

static void run_backward(void *context)
{
    const cbl_executor *executor = context;
    const cbl_plan *plan = executor->plan;
    for (int i = plan->step_count - 1; i >= 0; i--) {
        const cbl_step *planned = &plan->steps[i];
        if (!planned->runs_backward) continue;
        for (int k = 0; k < planned->clear_count; k++) {
            cbl_clear(cbl_executor_buffer(executor, &plan->gradients[planned->to_clear[k]]));
            cbl_barrier_wait(executor->barrier);
        }
        cbl_executor_run_step(executor, i, CBL_BACKWARD, (cbl_range){0});
    }
}

void cbl_batch_backward(cbl_executor *executor)
{
    cbl_executor_run(executor, run_backward, executor);
}
