/* A build without KISS FFT has no Fourier transform. */
#include "base/absent.h"
#include "linalg/fourier.h"

int cbl_fourier_size(int minimum)
{
    return minimum;
}

cbl_status cbl_fourier_new(cbl_fourier **result, cbl_pool *pool, const cbl_job *job, int rows, int cols,
                           cbl_error *err)
{
    (void)pool, (void)job, (void)rows, (void)cols;
    *result = NULL;
    return cbl_absent(err, CBL_ERR_USAGE, "this method", "KISS FFT", "libkissfft-dev");
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
void cbl_fourier_run(const cbl_fourier *fourier, float *values, int channels, bool inverse)
{
    (void)fourier, (void)values, (void)channels, (void)inverse;
}
