/* The same values in the same order, in a sample of another shape. */
#include "base/numbers.h"
#include "nn/cpu/team.h"
#include "nn/sliding.h"

static const cbl_option attribute_table[] = {CBL_SHAPE_ATTRIBUTES, {0}};

static const char *shape(const void *attributes, const cbl_shape *x, int count, cbl_shape *y)
{
    (void)count;
    *y = *(const cbl_shape *)attributes;
    y->n = x->n;
    bool is_empty = y->d < 1 || y->h < 1 || y->w < 1 || y->c < 1;
    return !is_empty && (double)y->d * y->h * y->w * y->c == (double)cbl_sample_positions(*x) * x->c
               ? NULL
               : "its input has another number of values";
}

/* The number of values that lie side by side. */
static size_t run_length(cbl_tensor tensor)
{
    return tensor.stride == (size_t)tensor.shape.c ? cbl_elements(tensor.shape) : (size_t)tensor.shape.c;
}

static void copy(const cbl_kernels *kernels, cbl_tensor from, cbl_gradient to)
{
    size_t from_run = run_length(from), to_run = run_length(to.tensor);
    for (cbl_range left = cbl_my_share(cbl_elements(from.shape), CBL_CACHE_LINE); left.first < left.end;) {
        size_t i = left.first;
        size_t count = CBL_MIN(left.end - i, CBL_MIN(from_run - i % from_run, to_run - i % to_run));
        float *y = cbl_tensor_at(to.tensor, i / to_run) + i % to_run;
        kernels->combine(
            &(cbl_combination){.rows = 1,
                               .cols = (int)count,
                               .terms = {{.data = cbl_tensor_at(from, i / from_run) + i % from_run},
                                         {.data = to.fresh ? NULL : y}},
                               .y = y});
        left.first += count;
    }
}

static void forward(const cbl_step *step)
{
    copy(step->kernels, step->x[0], (cbl_gradient){step->y, true});
}

static void backward(const cbl_step *step)
{
    copy(step->kernels, step->dy, step->dx[0]);
}

const cbl_op cbl_op_reshape = {
    .name = "reshape",
    .attributes = attribute_table,
    .attributes_size = sizeof(cbl_shape),
    .inputs = 1,
    .shape = shape,
    .forward = forward,
    .backward = backward,
    .overwrites = true,
};

int cbl_reshape(cbl_graph *graph, int x, int depth, int rows, int cols, int channels)
{
    return cbl_graph_add(graph, &cbl_op_reshape, NULL, &(cbl_shape){1, depth, rows, cols, channels}, &x, 1);
}
