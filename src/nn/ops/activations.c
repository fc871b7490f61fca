/* Functions of one value. Each one's slope follows from its output. A ReLU after an op that fuses costs
 * nothing, as that op applies it. */
#include <math.h>

#include "nn/layers.h"
#include "nn/team.h"

typedef float (*pointwise)(float value, const void *attributes);

static inline void apply(const cbl_step *step, pointwise function)
{
    cbl_range mine = cbl_my_positions(step->y.shape);
    for (size_t p = mine.first; p < mine.end; p++) {
        const float *x = cbl_tensor_at(step->x[0], p);
        float *y = cbl_tensor_at(step->y, p);
        for (int c = 0; c < step->y.shape.c; c++) y[c] = function(x[c], step->node->attributes);
    }
}

static inline void apply_slope(const cbl_step *step, pointwise slope)
{
    cbl_range mine = cbl_my_positions(step->y.shape);
    for (size_t p = mine.first; p < mine.end; p++) {
        const float *y = cbl_tensor_at(step->y, p), *dy = cbl_tensor_at(step->dy, p);
        float *dx = cbl_tensor_at(step->dx[0].tensor, p);
        for (int c = 0; c < step->y.shape.c; c++) dx[c] += dy[c] * slope(y[c], step->node->attributes);
    }
}

/* Defines an op from its value in terms of x, and its slope in terms of y. Both may use `attributes`. */
#define ACTIVATION(op, value, slope, ...)                                                                    \
    static float op##_value(float x, const void *attributes)                                                 \
    {                                                                                                        \
        return (void)attributes, (value);                                                                    \
    }                                                                                                        \
    static float op##_slope(float y, const void *attributes)                                                 \
    {                                                                                                        \
        return (void)attributes, (slope);                                                                    \
    }                                                                                                        \
    static void op##_forward(const cbl_step *step)                                                           \
    {                                                                                                        \
        apply(step, op##_value);                                                                             \
    }                                                                                                        \
    static void op##_backward(const cbl_step *step)                                                          \
    {                                                                                                        \
        apply_slope(step, op##_slope);                                                                       \
    }                                                                                                        \
    const cbl_op cbl_op_##op = {.name = #op,                                                                 \
                                .inputs = 1,                                                                 \
                                .forward = op##_forward,                                                     \
                                .backward = op##_backward,                                                   \
                                .row_reach = cbl_reach_none,                                                 \
                                __VA_ARGS__}

static const cbl_option leak_table[] = {
    {.name = "slope", .type = CBL_OPT_REAL, .initial = "0.2", .min = 0, .max = 1},
    {0},
};

static float leak(const void *attributes)
{
    return (float)*(const double *)attributes;
}

ACTIVATION(relu, x<0 ? 0 : x, y> 0 ? 1.F : 0, .attributes = NULL);
ACTIVATION(sigmoid, 1 / (1 + expf(-x)), (1 - y) * y, .attributes = NULL);
ACTIVATION(tanh, tanhf(x), 1 - y * y, .attributes = NULL);
ACTIVATION(leaky_relu, x<0 ? leak(attributes) * x : x, y> 0 ? 1 : leak(attributes), .attributes = leak_table,
           .attributes_size = sizeof(double));

int cbl_relu(cbl_graph *graph, int x)
{
    return cbl_graph_add(graph, &cbl_op_relu, NULL, NULL, &x, 1);
}

int cbl_sigmoid(cbl_graph *graph, int x)
{
    return cbl_graph_add(graph, &cbl_op_sigmoid, NULL, NULL, &x, 1);
}

int cbl_tanh(cbl_graph *graph, int x)
{
    return cbl_graph_add(graph, &cbl_op_tanh, NULL, NULL, &x, 1);
}

int cbl_leaky_relu(cbl_graph *graph, int x, double slope)
{
    return cbl_graph_add(graph, &cbl_op_leaky_relu, NULL, &slope, &x, 1);
}
