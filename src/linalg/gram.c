#include "linalg/gram.h"

#include "base/numbers.h"
#include "kernels/kernels.h"

enum { BLOCK_VALUES = 1 << 16, MIN_BLOCK_ROWS = 64 }; /* of X, which stay in a core's own cache */

/* Threads share the rows of the sum, so they do not change the order of any addition. */
void cbl_add_small_gram(const cbl_job *job, double *sum, const double *x, int count, int size)
{
    const cbl_kernels *kernels = cbl_kernels_select();
    const int block = CBL_MAX(BLOCK_VALUES / CBL_MAX(size, 1), MIN_BLOCK_ROWS);
#pragma omp parallel num_threads(job->threads)
    for (int done = 0; done < count; done += block)
#pragma omp for schedule(static, 1) nowait
        for (int first = 0; first < size; first += CBL_GRAM_ROWS)
            kernels->gram(&(cbl_gram){.count = CBL_MIN(block, count - done),
                                      .size = size,
                                      .first = first,
                                      .x = x + (size_t)done * size,
                                      .sum = sum});
}
