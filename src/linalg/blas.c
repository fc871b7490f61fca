/* The functions of linalg/linalg.h, through OpenBLAS and LAPACKE. */
#include "linalg/linalg.h"

#include <cblas.h>
#include <lapacke.h>
#include <omp.h>

#include "linalg/eigen.h"

/* Up to this size, which covers imaging spectrometers, every build uses the same solver. */
enum { MAX_OWN_EIGEN_SIZE = 448 };

/* OpenBLAS, built for OpenMP, follows the calling thread's limit. Returns the host's limit, to restore. */
static int limit_threads(int threads)
{
    int before = omp_get_max_threads();
    omp_set_num_threads(threads);
    return before;
}

void cbl_add_gram(const cbl_job *job, double *sum, const double *x, int count, int size)
{
    int host_threads = limit_threads(job->threads);
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, size, count, 1, x, size, 1, sum, size);
    limit_threads(host_threads);
}

cbl_status cbl_symmetric_eigen(const cbl_job *job, double *matrix, int size, double *values, cbl_error *err)
{
    if (size <= MAX_OWN_EIGEN_SIZE) return cbl_eigen_by_rotations(matrix, size, values, err);
    /* LAPACK gives increasing values, so solve for the negative. Its columns are our rows. */
    for (size_t i = 0; i < (size_t)size * size; i++) matrix[i] = -matrix[i];
    int host_threads = limit_threads(job->threads);
    int info = LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'L', size, matrix, size, values);
    limit_threads(host_threads);
    if (info == LAPACK_WORK_MEMORY_ERROR) return cbl_out_of_memory(err);
    if (info) return cbl_eigen_failed(err);
    for (int i = 0; i < size; i++) values[i] = -values[i];
    return CBL_OK;
}

void cbl_matrix_product(const cbl_job *job, double *c, const double *a, const double *b, int rows, int depth,
                        int cols, bool transposed)
{
    int host_threads = limit_threads(job->threads);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, transposed ? CblasTrans : CblasNoTrans, rows, cols, depth, 1, a,
                depth, b, transposed ? depth : cols, 0, c, cols);
    limit_threads(host_threads);
}

bool cbl_solve_positive(const cbl_job *job, double *matrix, int size, double *sides, int count)
{
    int host_threads = limit_threads(job->threads);
    int info = LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'L', size, count, matrix, size, sides, size);
    limit_threads(host_threads);
    return !info;
}

bool cbl_solve_positive_floats(const cbl_job *job, float *matrix, int size, float *sides, int count)
{
    int host_threads = limit_threads(job->threads);
    int info = LAPACKE_sposv_work(LAPACK_COL_MAJOR, 'L', size, count, matrix, size, sides, size);
    limit_threads(host_threads);
    return !info;
}
