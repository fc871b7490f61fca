/* Pooling on the CPU. Windows may overlap, so threads share the samples and not the positions. */
#include <string.h>

#include "nn/cpu/team.h"
#include "nn/sliding.h"

/* The inputs under each position of one sample's result, as cbl_pooling lists them. */
typedef struct {
    int32_t *starts, *members;
    bool is_partition; /* each input lies under exactly one */
} windows;

static void prepare(cbl_cpu_step *step, cbl_pool *pool)
{
    cbl_shape x = step->x[0].shape;
    const cbl_sliding whole = cbl_whole_sample(x);
    const cbl_sliding *kernel = step->node->op->attributes ? step->node->attributes : &whole;
    size_t taps = cbl_sliding_taps(kernel), positions = cbl_sample_positions(step->y.shape);
    int32_t *index = CBL_NEW(pool, int32_t, taps, positions), count = 0;
    windows w = {CBL_NEW(pool, int32_t, positions + 1), CBL_NEW(pool, int32_t, taps, positions), false};
    if (pool->failed) return;
    cbl_sliding_index(kernel, x, step->y.shape, positions, index);
    for (size_t p = 0; p < positions; p++) {
        for (size_t tap = 0; tap < taps; tap++)
            if (index[tap * positions + p] >= 0) w.members[count++] = index[tap * positions + p];
        w.starts[p + 1] = count;
    }
    w.is_partition = (size_t)count == cbl_sample_positions(x) &&
                     (positions == 1 || memcmp(kernel->size, kernel->stride, sizeof kernel->size) == 0);
    step->state = cbl_pool_copy(pool, &w, 1, sizeof w);
}

static void slide(const cbl_cpu_step *step, bool is_backward)
{
    const windows *w = step->state;
    cbl_tensor x = step->x[0], dx = step->dx[0].tensor;
    size_t inputs = cbl_sample_positions(x.shape), outputs = cbl_sample_positions(step->y.shape);
    cbl_pooling pooling = {.rows = (int)outputs,
                           .cols = x.shape.c,
                           .starts = w->starts,
                           .members = w->members,
                           .mean = step->node->op != &cbl_op_max_pool,
                           .accumulate = !(step->dx[0].overwrite && w->is_partition),
                           .x_stride = x.stride,
                           .dy_stride = step->dy.stride,
                           .y_stride = step->y.stride,
                           .dx_stride = dx.stride};
    cbl_range samples = cbl_my_share(x.shape.n, 1);
    for (size_t n = samples.first; n < samples.end; n++) {
        pooling.x = cbl_tensor_at(x, n * inputs);
        pooling.y = cbl_tensor_at(step->y, n * outputs);
        if (is_backward) {
            pooling.dx = cbl_tensor_at(dx, n * inputs);
            pooling.dy = cbl_tensor_at(step->dy, n * outputs);
            if (step->dx[0].overwrite && !w->is_partition)
                memset(pooling.dx, 0, inputs * dx.stride * sizeof(float));
        }
        step->kernels->pool(&pooling);
    }
}

static void forward(const cbl_cpu_step *step)
{
    slide(step, false);
}

static void backward(const cbl_cpu_step *step)
{
    slide(step, true);
}

const cbl_cpu_op cbl_cpu_op_max_pool = {.prepare = prepare, .forward = forward, .backward = backward};
const cbl_cpu_op cbl_cpu_op_mean_pool = {.prepare = prepare, .forward = forward, .backward = backward};
const cbl_cpu_op cbl_cpu_op_global_mean = {.prepare = prepare, .forward = forward, .backward = backward};
