#include "linalg/fourier.h"

#include <kiss_fft.h>
#include <omp.h>

#include "base/numbers.h"

struct cbl_fourier {
    int rows, cols, threads;
    kiss_fft_cfg down[2], across[2]; /* forward and inverse */
    kiss_fft_cpx *lines;             /* one for each thread */
};

int cbl_fourier_size(int minimum)
{
    return kiss_fft_next_fast_size(minimum);
}

static kiss_fft_cfg plan(cbl_pool *pool, int length, int inverse)
{
    size_t bytes = 0;
    kiss_fft_alloc(length, inverse, NULL, &bytes);
    void *memory = cbl_pool_alloc(pool, bytes, 1);
    return memory ? kiss_fft_alloc(length, inverse, memory, &bytes) : NULL;
}

cbl_status cbl_fourier_new(cbl_fourier **result, cbl_pool *pool, const cbl_job *job, int rows, int cols,
                           cbl_error *err)
{
    cbl_fourier fourier = {.rows = rows,
                           .cols = cols,
                           .threads = job->threads,
                           .down = {plan(pool, rows, 0), plan(pool, rows, 1)},
                           .across = {plan(pool, cols, 0), plan(pool, cols, 1)},
                           .lines = CBL_NEW(pool, kiss_fft_cpx, CBL_MAX(rows, cols), job->threads)};
    *result = cbl_pool_copy(pool, &fourier, 1, sizeof fourier);
    return pool->failed ? cbl_out_of_memory(err) : CBL_OK;
}

static void transform_line(const cbl_fourier *fourier, kiss_fft_cfg plan, kiss_fft_cpx *values, int length,
                           int stride)
{
    kiss_fft_cpx *line =
        fourier->lines + (size_t)CBL_MAX(fourier->rows, fourier->cols) * omp_get_thread_num();
    kiss_fft_stride(plan, values, line, stride);
    for (int i = 0; i < length; i++) values[(size_t)i * stride] = line[i];
}

void cbl_fourier_run(const cbl_fourier *fourier, float *values, int channels, bool inverse)
{
    kiss_fft_cpx *image = (kiss_fft_cpx *)values;
    const int width = fourier->cols * channels;
#pragma omp parallel num_threads(fourier->threads)
    {
#pragma omp for schedule(static)
        for (int row = 0; row < fourier->rows; row++)
            for (int c = 0; c < channels; c++)
                transform_line(fourier, fourier->across[inverse], image + (size_t)row * width + c,
                               fourier->cols, channels);
#pragma omp for schedule(static)
        for (int i = 0; i < width; i++)
            transform_line(fourier, fourier->down[inverse], image + i, fourier->rows, width);
    }
}
