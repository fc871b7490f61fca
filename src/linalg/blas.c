/* The functions of linalg/linalg.h, through OpenBLAS. LAPACK's header declares the routines that it holds. */
#include "linalg/linalg.h"

#include <cblas.h>
#include <lapack.h>
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/system_limits.h"
#include "linalg/eigen.h"
#include "linalg/gram.h"

/* Up to this size, which covers imaging spectrometers, every build uses the same code. */
enum { MAX_OWN_SIZE = 448 };

/* OpenBLAS maps a buffer for each thread and for each caller, and keeps them. If a limit on the address space
 * refuses one, it tries again for ever. So under such a limit the buffers are mapped before any work, through
 * these two functions that it exports, and then one caller at a time uses no more threads than there are
 * buffers. */
#ifndef _WIN32
void *blas_memory_alloc(int position);
void blas_memory_free(void *buffer);
#else
/* Windows has no such limit, and its OpenBLAS does not export them. */
#define blas_memory_alloc(position) NULL
#define blas_memory_free(buffer) (void)(buffer)

/* That OpenBLAS has threads of its own, which would compete with OpenMP's. Nothing else shares it. */
__attribute__((constructor)) static void use_one_thread(void)
{
    openblas_set_num_threads(1);
}
#endif

enum { BUFFER_BYTES = 128 << 20, MAX_RESERVED = 32, MIN_WORK_BYTES = 32 << 20 };
static atomic_int reserved; /* 0 without a limit */
static pthread_mutex_t buffers_lock = PTHREAD_MUTEX_INITIALIZER;

cbl_status cbl_linalg_check_room(int buffers, cbl_error *err)
{
    const double lacking = (double)buffers * BUFFER_BYTES + MIN_WORK_BYTES - cbl_free_address_space();
    if (lacking <= 0) return CBL_OK;
    return cbl_fail(
        err, CBL_ERR_MEMORY,
        "ulimit -v or -d leaves too little address space for OpenBLAS; raise it by at least %.0f kB",
        ceil(lacking / 1024));
}

/* The buffers take up to a quarter of what is free. */
static cbl_status reserve_buffers(cbl_error *err)
{
    CBL_TRY(cbl_linalg_check_room(1, err));
    const int count = (int)fmax(
        1, fmin(cbl_free_address_space() / 4 / BUFFER_BYTES, CBL_MIN(omp_get_num_procs(), MAX_RESERVED)));
    void *buffers[MAX_RESERVED];
    for (int i = 0; i < count; i++) buffers[i] = blas_memory_alloc(0);
    for (int i = 0; i < count; i++) blas_memory_free(buffers[i]);
    reserved = count;
    return CBL_OK;
}

cbl_status cbl_linalg_reserve(cbl_error *err)
{
    if (reserved || isinf(cbl_free_address_space())) return CBL_OK;
    pthread_mutex_lock(&buffers_lock);
    const cbl_status status = reserved ? CBL_OK : reserve_buffers(err);
    pthread_mutex_unlock(&buffers_lock);
    return status;
}

typedef struct {
    int host_threads;
    bool is_locked;
} blas_call;

/* OpenBLAS, built for OpenMP, follows the calling thread's limit. */
static blas_call enter(const cbl_job *job)
{
    const int buffers = reserved;
    const blas_call call = {.host_threads = omp_get_max_threads(), .is_locked = buffers > 0};
    if (call.is_locked) pthread_mutex_lock(&buffers_lock);
    omp_set_num_threads(call.is_locked ? CBL_MIN(job->threads, buffers) : job->threads);
    return call;
}

static void leave(blas_call call)
{
    omp_set_num_threads(call.host_threads);
    if (call.is_locked) pthread_mutex_unlock(&buffers_lock);
}

void cbl_add_gram(const cbl_job *job, double *sum, const double *x, int count, int size)
{
    if (size <= MAX_OWN_SIZE) {
        cbl_add_small_gram(job, sum, x, count, size);
        return;
    }
    const blas_call call = enter(job);
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, size, count, 1, x, size, 1, sum, size);
    leave(call);
}

cbl_status cbl_symmetric_eigen(const cbl_job *job, double *matrix, int size, double *values, cbl_error *err)
{
    if (size <= MAX_OWN_SIZE) return cbl_eigen_by_rotations(matrix, size, values, err);
    /* LAPACK gives increasing values, so solve for the negative. Its columns are our rows. */
    for (size_t i = 0; i < (size_t)size * size; i++) matrix[i] = -matrix[i];
    lapack_int work_count = 1 + 6 * size + 2 * size * size, index_count = 3 + 5 * size, info = 0;
    double *work = calloc(work_count, sizeof *work);
    lapack_int *indices = calloc(index_count, sizeof *indices);
    const bool has_memory = work && indices;
    const blas_call call = enter(job);
    if (has_memory)
        LAPACK_dsyevd("V", "L", &size, matrix, &size, values, work, &work_count, indices, &index_count,
                      &info);
    leave(call);
    free(work);
    free(indices);
    if (!has_memory) return cbl_out_of_memory(err);
    if (info) return cbl_eigen_failed(err);
    for (int i = 0; i < size; i++) values[i] = -values[i];
    return CBL_OK;
}

void cbl_matrix_product(const cbl_job *job, double *c, const double *a, const double *b, int rows, int depth,
                        int cols, bool transposed)
{
    const blas_call call = enter(job);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, transposed ? CblasTrans : CblasNoTrans, rows, cols, depth, 1, a,
                depth, b, transposed ? depth : cols, 0, c, cols);
    leave(call);
}

bool cbl_solve_positive(const cbl_job *job, double *matrix, int size, double *sides, int count)
{
    const blas_call call = enter(job);
    lapack_int info;
    LAPACK_dposv("L", &size, &count, matrix, &size, sides, &size, &info);
    leave(call);
    return !info;
}

bool cbl_solve_positive_floats(const cbl_job *job, float *matrix, int size, float *sides, int count)
{
    const blas_call call = enter(job);
    lapack_int info;
    LAPACK_sposv("L", &size, &count, matrix, &size, sides, &size, &info);
    leave(call);
    return !info;
}
