/* The discrete Fourier transform of images. The only user of KISS FFT. */
#pragma once

#include "base/job.h"

typedef struct cbl_fourier cbl_fourier;

/* The next length with no prime factor above 5. Any other works too, but slowly. */
int cbl_fourier_size(int minimum);
cbl_status cbl_fourier_new(cbl_fourier **result, cbl_pool *pool, const cbl_job *job, int rows, int cols,
                           cbl_error *err);
/* Transforms rows x cols x channels complex values, as pairs of floats, in place. Neither way divides by the
 * number of pixels. */
void cbl_fourier_run(const cbl_fourier *fourier, float *values, int channels, bool inverse);
