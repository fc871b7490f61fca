/* Accumulates the mean and covariance of spectra that arrive one at a time. */
#pragma once

#include "base/job.h"

/* Sums are taken about the first spectrum, so that a large offset costs no precision. */
typedef struct {
    const cbl_job *job;
    int bands;
    const bool *ignored; /* optional: bands that count as zeros */
    double count;
    double *mean, *matrix; /* hold sums until the end; `matrix` is bands x bands */
    double *origin, *block;
    int waiting; /* spectra in `block` that are not yet in `matrix` */
} cbl_covariance;

size_t cbl_covariance_bytes(int bands);
cbl_status cbl_covariance_start(cbl_covariance *c, cbl_pool *pool, const cbl_job *job, int bands,
                                const bool *ignored, cbl_error *err);
void cbl_covariance_add(cbl_covariance *c, const float *spectrum);
/* Turns the sums into the mean and the full covariance matrix. Without any spectra, both are zero. */
void cbl_covariance_finish(cbl_covariance *c);

/* Returns the largest magnitude in a spectrum, by which callers reject outliers. `ignored` may be NULL. */
float cbl_peak(const float *spectrum, int bands, const bool *ignored);
