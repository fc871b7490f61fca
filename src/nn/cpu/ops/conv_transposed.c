/* Transposed convolution on the CPU. It equals the gradient of the input of a "mirror" convolution from y to
 * x, so it runs that convolution's routines with their roles swapped. */
#include "base/numbers.h"
#include "nn/cpu/conv/conv.h"
#include "nn/cpu/team.h"

typedef struct {
    cbl_convolution mirror;
    const cbl_conv_algorithm *algorithm;
    float *packed[2];
} transposed_state;

/* The forward pass needs the mirror's transposed weights, and the input's gradient needs its plain ones. */
static void reserve_packed(cbl_cpu_step *step, transposed_state *state, cbl_pool *pool)
{
    cbl_convolution *mirror = &state->mirror;
    const cbl_pack_key key = {
        .kernels = mirror->kernels, .algorithm = state->algorithm, .with_gradient = mirror->y.data != NULL};
    const size_t transposed = cbl_round_up(state->algorithm->packed_size(mirror, true), CBL_CACHE_LINE);
    const size_t plain = key.with_gradient ? state->algorithm->packed_size(mirror, false) : 0;
    float *data = cbl_reserve_packed(step, pool, key, transposed + plain);
    mirror->packed[1] = state->packed[1] = data;
    if (data && key.with_gradient) mirror->packed[0] = state->packed[0] = data + transposed;
}

static void prepare(cbl_cpu_step *step, cbl_pool *pool)
{
    transposed_state *state = step->state = CBL_NEW(pool, transposed_state, 1);
    if (!state) return;
    cbl_convolution *mirror = &state->mirror;
    *mirror = (cbl_convolution){.step = step,
                                .kernel = *(const cbl_sliding *)step->node->attributes,
                                .x = step->dy,
                                .y = step->dx[0].tensor,
                                .dy = step->x[0],
                                .dx = {step->y, true}};
    state->algorithm = cbl_conv_joined.suits(mirror) ? &cbl_conv_joined : &cbl_conv_direct;
    mirror->kernels = cbl_conv_choose_kernels(step, state->algorithm, step->x[0].shape.c, pool);
    reserve_packed(step, state, pool);

    step->flops =
        2.0 * (double)step->node->params[CBL_WEIGHT]->count * (double)cbl_positions(step->x[0].shape);
    step->scratch_size = state->algorithm->prepare(mirror, pool) + cbl_conv_sums_size(step);
}

static void pack(const cbl_cpu_step *step)
{
    const transposed_state *state = step->state;
    for (int transposed = 0; transposed < 2; transposed++)
        if (state->packed[transposed])
            state->algorithm->pack(&state->mirror, step->node->params[CBL_WEIGHT]->value, transposed,
                                   state->packed[transposed]);
}

static void forward(const cbl_cpu_step *step)
{
    const transposed_state *state = step->state;
    state->algorithm->input_gradient(&state->mirror);
    cbl_barrier_wait(step->barrier);
    cbl_combine_into(
        step->kernels, step->y,
        (cbl_combination){.terms = {cbl_term_of(step->y, NULL), cbl_term_of(step->residual, NULL)},
                          .shift = step->node->params[CBL_BIAS]->value,
                          .relu = step->relu});
}

static void backward(const cbl_cpu_step *step)
{
    const transposed_state *state = step->state;
    state->algorithm->weight_gradient(&state->mirror, cbl_conv_start_sums(step));
    /* What the input's gradient already holds is added as the mirror's residual. */
    cbl_cpu_step mirror_step = *step;
    mirror_step.relu = false;
    mirror_step.residual = step->dx[0].overwrite ? (cbl_tensor){0} : step->dx[0].tensor;
    cbl_convolution mirror = state->mirror;
    mirror.step = &mirror_step;
    if (step->dx[0].tensor.data) state->algorithm->forward(&mirror);
    cbl_conv_gather_sums(step);
}

const cbl_cpu_op cbl_cpu_op_conv_transposed = {
    .prepare = prepare, .pack = pack, .forward = forward, .backward = backward};
