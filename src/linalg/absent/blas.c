/* Plain loops in place of OpenBLAS and LAPACKE. They give the same results, and only fitting notices how much
 * slower they are. */
#include "linalg/linalg.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "linalg/eigen.h"
#include "linalg/gram.h"
#include "linalg/vectors.h"

cbl_status cbl_linalg_reserve(cbl_error *err)
{
    (void)err;
    return CBL_OK;
}

cbl_status cbl_linalg_check_room(int buffers, cbl_error *err)
{
    (void)buffers, (void)err;
    return CBL_OK;
}

void cbl_add_gram(const cbl_job *job, double *sum, const double *x, int count, int size)
{
    cbl_add_small_gram(job, sum, x, count, size);
}

cbl_status cbl_symmetric_eigen(const cbl_job *job, double *matrix, int size, double *values, cbl_error *err)
{
    (void)job;
    return cbl_eigen_by_rotations(matrix, size, values, err);
}

void cbl_matrix_product(const cbl_job *job, double *c, const double *a, const double *b, int rows, int depth,
                        int cols, bool transposed)
{
#pragma omp parallel for num_threads(job->threads) schedule(static)
    for (size_t i = 0; i < (size_t)rows; i++) {
        double *out = memset(c + i * cols, 0, cols * sizeof *c);
        const double *in = a + i * depth;
        if (transposed)
            for (size_t j = 0; j < (size_t)cols; j++) out[j] = cbl_dot(in, b + j * depth, depth);
        else
            for (size_t k = 0; k < (size_t)depth; k++) cbl_add_multiple(out, b + k * cols, in[k], cols);
    }
}

/* A = U' U, with U in place of the upper triangle; then U' y = b, and U x = y. */
#define SOLVE_POSITIVE(name, real)                                                                           \
    bool name(const cbl_job *job, real matrix[], int size, real sides[], int count)                          \
    {                                                                                                        \
        const size_t n = size;                                                                               \
        for (size_t k = 0; k < n; k++) {                                                                     \
            if (!(matrix[k * n + k] > 0)) return false;                                                      \
            const real root = (real)sqrt((double)matrix[k * n + k]);                                         \
            for (size_t j = k; j < n; j++) matrix[k * n + j] /= root;                                        \
            _Pragma("omp parallel for num_threads(job->threads) schedule(static, 8) if (n - k > 256)") for ( \
                size_t i = k + 1; i < n; i++)                                                                \
            {                                                                                                \
                const real factor = matrix[k * n + i];                                                       \
                _Pragma("omp simd") for (size_t j = i; j < n; j++) matrix[i * n + j] -=                      \
                    factor * matrix[k * n + j];                                                              \
            }                                                                                                \
        }                                                                                                    \
        for (size_t at = 0; at < count * n; at += n) {                                                       \
            for (size_t k = 0; k < n; k++) {                                                                 \
                const real y = sides[at + k] /= matrix[k * n + k];                                           \
                for (size_t j = k + 1; j < n; j++) sides[at + j] -= matrix[k * n + j] * y;                   \
            }                                                                                                \
            for (size_t k = n; k--;) {                                                                       \
                for (size_t j = k + 1; j < n; j++) sides[at + k] -= matrix[k * n + j] * sides[at + j];       \
                sides[at + k] /= matrix[k * n + k];                                                          \
            }                                                                                                \
        }                                                                                                    \
        return true;                                                                                         \
    }

SOLVE_POSITIVE(cbl_solve_positive, double)
SOLVE_POSITIVE(cbl_solve_positive_floats, float)
