/* Transposed convolution, with a bias: y[p stride + t - pad] += W[t] x[p]. It is the gradient of the input of
 * a mirror convolution from y to x, so it runs that convolution's routines with their roles swapped.
 * Source: Dumoulin and Visin, "A guide to convolution arithmetic for deep learning", 2016. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "nn/cpu/conv/conv.h"
#include "nn/cpu/team.h"
#include "nn/sliding.h"

typedef struct {
    cbl_sliding kernel;
    int maps, extra[3];
} transposed_attributes;

static const cbl_option attribute_table[] = {
    CBL_SLIDING_ATTRIBUTES,
    CBL_SIZE_ATTRIBUTE("maps", offsetof(transposed_attributes, maps), 1),
    CBL_SIZE_ATTRIBUTE("extra-d", offsetof(transposed_attributes, extra), 0),
    CBL_SIZE_ATTRIBUTE("extra-h", offsetof(transposed_attributes, extra) + sizeof(int), 0),
    CBL_SIZE_ATTRIBUTE("extra-w", offsetof(transposed_attributes, extra) + 2 * sizeof(int), 0),
    {0},
};

typedef struct {
    cbl_convolution mirror;
    const cbl_conv_algorithm *algorithm;
    float *packed[2];
} transposed_state;

static const char *shape(const void *attributes, const cbl_shape *x, int count, cbl_shape *y)
{
    const transposed_attributes *a = attributes;
    const cbl_sliding *kernel = &a->kernel;
    int lengths[3] = {x->d, x->h, x->w};
    for (int axis = 0; axis < 3; axis++) {
        if (a->extra[axis] < 0 || a->extra[axis] >= kernel->stride[axis])
            return "its output padding must be below its stride";
        int64_t length = (int64_t)(lengths[axis] - 1) * kernel->stride[axis] + kernel->size[axis] -
                         2 * (int64_t)kernel->pad[axis] + a->extra[axis];
        if (length < 1) return "its padding leaves no result";
        if (length > CBL_MAX_EXTENT) return "its result is too long";
        lengths[axis] = (int)length;
    }
    *y = (cbl_shape){x->n, lengths[0], lengths[1], lengths[2], a->maps};
    cbl_shape mirrored;
    return a->maps < 1 ? "it has no maps" : cbl_sliding_shape(kernel, y, count, &mirrored);
}

static int describe_params(const void *attributes, cbl_shape x, cbl_param *params)
{
    const transposed_attributes *a = attributes;
    const int *size = a->kernel.size, *stride = a->kernel.stride;
    double taps_met = fmax(1, cbl_sliding_taps(&a->kernel) / ((double)stride[0] * stride[1] * stride[2]));
    params[CBL_WEIGHT] = (cbl_param){.name = "weight",
                                     .kind = CBL_PARAM_WEIGHT,
                                     .rank = 5,
                                     .dims = {size[0], size[1], size[2], a->maps, x.c},
                                     .deviation = sqrt(2 / taps_met / x.c)};
    params[CBL_BIAS] = (cbl_param){.name = "bias", .kind = CBL_PARAM_OFFSET, .rank = 1, .dims = {a->maps}};
    return 2;
}

/* The forward pass needs the mirror's transposed weights, and the input's gradient needs its plain ones. */
static void reserve_packed(cbl_step *step, transposed_state *state, cbl_pool *pool)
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

static void prepare(cbl_step *step, cbl_pool *pool)
{
    transposed_state *state = step->state = CBL_NEW(pool, transposed_state, 1);
    if (!state) return;
    cbl_convolution *mirror = &state->mirror;
    *mirror = (cbl_convolution){.step = step,
                                .kernel = ((const transposed_attributes *)step->node->attributes)->kernel,
                                .x = step->dy,
                                .y = step->dx[0].tensor,
                                .dy = step->x[0],
                                .dx = {step->y, true}};
    state->algorithm = cbl_conv_joined.suits(mirror) ? &cbl_conv_joined : &cbl_conv_direct;
    mirror->kernels = cbl_conv_kernels(step, step->x[0].shape.c);
    reserve_packed(step, state, pool);
    step->how = cbl_pool_printf(pool, "%s %s", state->algorithm->name,
                                mirror->kernels == step->bf16 ? "bf16" : "fp32");
    step->flops =
        2.0 * (double)step->node->params[CBL_WEIGHT]->count * (double)cbl_positions(step->x[0].shape);
    step->scratch_size = state->algorithm->prepare(mirror, pool) + cbl_conv_sums_size(step);
}

static void pack(const cbl_step *step)
{
    const transposed_state *state = step->state;
    for (int transposed = 0; transposed < 2; transposed++)
        if (state->packed[transposed])
            state->algorithm->pack(&state->mirror, step->node->params[CBL_WEIGHT]->value, transposed,
                                   state->packed[transposed]);
}

static void forward(const cbl_step *step)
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

static void backward(const cbl_step *step)
{
    const transposed_state *state = step->state;
    state->algorithm->weight_gradient(&state->mirror, cbl_conv_start_sums(step));
    /* The mirror's residual is what the input's gradient holds already. */
    cbl_step mirror_step = *step;
    mirror_step.relu = false;
    mirror_step.residual = step->dx[0].fresh ? (cbl_tensor){0} : step->dx[0].tensor;
    cbl_convolution mirror = state->mirror;
    mirror.step = &mirror_step;
    if (step->dx[0].tensor.data) state->algorithm->forward(&mirror);
    cbl_conv_gather_sums(step);
}

const cbl_op cbl_op_conv_transposed = {
    .name = "conv_transposed",
    .attributes = attribute_table,
    .attributes_size = sizeof(transposed_attributes),
    .inputs = 1,
    .shape = shape,
    .params = describe_params,
    .prepare = prepare,
    .pack = pack,
    .forward = forward,
    .backward = backward,
    .fuses = true,
    .overwrites = true,
};

int cbl_conv_transposed(cbl_graph *graph, const char *name, int x, int maps, cbl_sliding kernel,
                        const int extra[3])
{
    transposed_attributes a = {kernel, maps, {0}};
    if (extra) memcpy(a.extra, extra, sizeof a.extra);
    return cbl_graph_add(graph, &cbl_op_conv_transposed, name, &a, &x, 1);
}
