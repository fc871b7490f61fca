/* The minimum noise fraction transform (Green, Berman, Switzer and Craig, IEEE TGRS 26(1), 1988): components
 * in the order of how little of their variance is noise, which is taken to be half the variance of the
 * difference between neighbours. */
#pragma once

#include "base/job.h"
#include "cube/source.h"
#include "imaging/nuisance.h"

/* Component k of a spectrum x is axes[k] . (x - mean), and has unit variance. Constant, repeated and bad
 * bands add no component, so there may be fewer than the bands, or none. */
typedef struct {
    int bands, count;
    double *mean, *deviations; /* for each band */
    double *axes;              /* count x bands */
    double *noise_fractions;   /* rising; about 1 for white noise */
} cbl_mnf;

/* Fits the transform to cubes with the same bands, from a sample of about a quarter of a million pixels.
 * Pixels with a value beyond `limit` are left out. The `nuisance` counts as noise. The arrays belong to
 * `pool`. Fails when no pixel is valid. */
cbl_status cbl_mnf_fit(cbl_mnf *mnf, cbl_pool *pool, const cbl_job *job, cbl_source *const *sources,
                       int count, double limit, cbl_nuisance nuisance, cbl_error *err);
