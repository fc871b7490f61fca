#include "nn/team.h"

#include <omp.h>
#include <string.h>

#include "base/numbers.h"

cbl_range cbl_my_share(size_t total, size_t unit)
{
    size_t units = cbl_divide_up(total, unit), me = omp_get_thread_num(), team = omp_get_num_threads();
    return (cbl_range){CBL_MIN(units * me / team * unit, total),
                       CBL_MIN(units * (me + 1) / team * unit, total)};
}

cbl_range cbl_my_positions(cbl_shape shape)
{
    return cbl_my_share(cbl_positions(shape), CBL_ROW_BLOCK);
}

float *cbl_scratch_of(const cbl_step *step, int thread)
{
    return step->scratch + thread * step->scratch_size;
}

float *cbl_my_scratch(const cbl_step *step)
{
    return cbl_scratch_of(step, omp_get_thread_num());
}

void cbl_combine_into(const cbl_kernels *kernels, cbl_tensor y, cbl_combination sum)
{
    cbl_range mine = cbl_my_positions(y.shape);
    for (int i = 0; i < CBL_COUNT(sum.terms); i++)
        if (sum.terms[i].data) sum.terms[i].data += mine.first * sum.terms[i].stride;
    sum.rows = mine.end - mine.first;
    sum.cols = y.shape.c;
    sum.y = cbl_tensor_at(y, mine.first);
    sum.y_stride = y.stride;
    kernels->combine(&sum);
}

void cbl_add_gradient(const cbl_kernels *kernels, cbl_gradient gradient, cbl_combination sum)
{
    if (!gradient.tensor.data) return;
    if (!gradient.fresh) sum.terms[2] = cbl_term_of(gradient.tensor, NULL);
    cbl_combine_into(kernels, gradient.tensor, sum);
}

void cbl_pass_gradient(const cbl_kernels *kernels, cbl_gradient gradient, cbl_tensor dy)
{
    cbl_add_gradient(kernels, gradient, (cbl_combination){.terms = {cbl_term_of(dy, NULL)}});
}

void cbl_clear(cbl_tensor tensor)
{
    cbl_range mine = cbl_my_positions(tensor.shape);
    if (tensor.stride == (size_t)tensor.shape.c)
        memset(cbl_tensor_at(tensor, mine.first), 0, (mine.end - mine.first) * tensor.stride * sizeof(float));
    else
        for (size_t p = mine.first; p < mine.end; p++)
            memset(cbl_tensor_at(tensor, p), 0, tensor.shape.c * sizeof(float));
}
