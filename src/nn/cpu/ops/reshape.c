/* Reshaping on the CPU. It copies, since either tensor may be a view with gaps. */
#include "base/numbers.h"
#include "nn/cpu/team.h"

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
                                         {.data = to.overwrite ? NULL : y}},
                               .y = y});
        left.first += count;
    }
}

static void forward(const cbl_cpu_step *step)
{
    copy(step->kernels, step->x[0], (cbl_gradient){step->y, true});
}

static void backward(const cbl_cpu_step *step)
{
    copy(step->kernels, step->dy, step->dx[0]);
}

const cbl_cpu_op cbl_cpu_op_reshape = {.forward = forward, .backward = backward};
