/* The maximum or the mean under a sliding kernel, and the mean of a whole sample. Kernels may overlap, so
 * threads share the samples and not the positions. */
#include "nn/sliding.h"
#include "nn/team.h"

static const cbl_option attribute_table[] = {CBL_SLIDING_ATTRIBUTES, {0}};

typedef struct {
    int taps;
    size_t positions; /* of one sample's result */
    int32_t *index;
} pool_state;

static void prepare(cbl_step *step, cbl_pool *pool)
{
    cbl_shape x = step->x[0].shape;
    const cbl_sliding whole = {{x.d, x.h, x.w}, {1, 1, 1}, {0}};
    const cbl_sliding *kernel = step->node->op->attributes ? step->node->attributes : &whole;
    pool_state state = {cbl_sliding_taps(kernel), cbl_sample_positions(step->y.shape), NULL};
    state.index = CBL_NEW(pool, int32_t, state.taps * state.positions);
    if (state.index) cbl_sliding_index(kernel, x, step->y.shape, state.positions, state.index);
    step->state = cbl_pool_copy(pool, &state, 1, sizeof state);
    step->scratch_size = 2 * (size_t)state.taps;
}

/* Calls `pool` for each of this thread's output positions, with the input positions under the kernel. */
static inline void slide(const cbl_step *step, void (*pool)(const cbl_step *, size_t, const size_t *, int))
{
    const pool_state *state = step->state;
    size_t *inputs = (size_t *)cbl_my_scratch(step), sample_size = cbl_sample_positions(step->x[0].shape);
    cbl_range samples = cbl_my_share(step->y.shape.n, 1);
    for (size_t n = samples.first; n < samples.end; n++)
        for (size_t p = 0; p < state->positions; p++) {
            int count = 0;
            for (int tap = 0; tap < state->taps; tap++) {
                int32_t input = state->index[tap * state->positions + p];
                if (input >= 0) inputs[count++] = n * sample_size + input;
            }
            pool(step, n * state->positions + p, inputs, count);
        }
}

static void take_max(const cbl_step *step, size_t output, const size_t *inputs, int count)
{
    float *y = cbl_tensor_at(step->y, output);
    for (int i = 0; i < count; i++) {
        const float *x = cbl_tensor_at(step->x[0], inputs[i]);
        for (int c = 0; c < step->y.shape.c; c++) y[c] = i == 0 || x[c] > y[c] ? x[c] : y[c];
    }
}

/* Among equal inputs, the first gets the gradient. */
static void route_to_max(const cbl_step *step, size_t output, const size_t *inputs, int count)
{
    const float *y = cbl_tensor_at(step->y, output), *dy = cbl_tensor_at(step->dy, output);
    for (int c = 0; c < step->y.shape.c; c++) {
        int i = 0;
        while (i < count - 1 && cbl_tensor_at(step->x[0], inputs[i])[c] != y[c]) i++;
        cbl_tensor_at(step->dx[0].tensor, inputs[i])[c] += dy[c];
    }
}

static void take_mean(const cbl_step *step, size_t output, const size_t *inputs, int count)
{
    float *y = cbl_tensor_at(step->y, output), weight = 1 / (float)count;
    for (int i = 0; i < count; i++) {
        const float *x = cbl_tensor_at(step->x[0], inputs[i]);
        for (int c = 0; c < step->y.shape.c; c++) y[c] = (i ? y[c] : 0) + weight * x[c];
    }
}

static void spread_evenly(const cbl_step *step, size_t output, const size_t *inputs, int count)
{
    const float *dy = cbl_tensor_at(step->dy, output), weight = 1 / (float)count;
    for (int i = 0; i < count; i++) {
        float *dx = cbl_tensor_at(step->dx[0].tensor, inputs[i]);
        for (int c = 0; c < step->y.shape.c; c++) dx[c] += weight * dy[c];
    }
}

static void max_forward(const cbl_step *step)
{
    slide(step, take_max);
}

static void max_backward(const cbl_step *step)
{
    slide(step, route_to_max);
}

static void mean_forward(const cbl_step *step)
{
    slide(step, take_mean);
}

static void mean_backward(const cbl_step *step)
{
    slide(step, spread_evenly);
}

static const char *global_shape(const void *attributes, const cbl_shape *x, int count, cbl_shape *y)
{
    (void)attributes, (void)count;
    *y = (cbl_shape){x->n, 1, 1, 1, x->c};
    return NULL;
}

#define SLIDING_POOL                                                                                         \
    .attributes = attribute_table, .attributes_size = sizeof(cbl_sliding), .shape = cbl_sliding_shape

const cbl_op cbl_op_max_pool = {"max_pool",         SLIDING_POOL,           .inputs = 1,
                                .prepare = prepare, .forward = max_forward, .backward = max_backward};
const cbl_op cbl_op_mean_pool = {"mean_pool",
                                 SLIDING_POOL,
                                 .inputs = 1,
                                 .prepare = prepare,
                                 .forward = mean_forward,
                                 .backward = mean_backward};
const cbl_op cbl_op_global_mean = {"global_mean",      .shape = global_shape,   .inputs = 1,
                                   .prepare = prepare, .forward = mean_forward, .backward = mean_backward};

int cbl_max_pool(cbl_graph *graph, int x, cbl_sliding kernel)
{
    return cbl_graph_add(graph, &cbl_op_max_pool, NULL, &kernel, &x, 1);
}

int cbl_mean_pool(cbl_graph *graph, int x, cbl_sliding kernel)
{
    return cbl_graph_add(graph, &cbl_op_mean_pool, NULL, &kernel, &x, 1);
}

int cbl_global_mean(cbl_graph *graph, int x)
{
    return cbl_graph_add(graph, &cbl_op_global_mean, NULL, NULL, &x, 1);
}
