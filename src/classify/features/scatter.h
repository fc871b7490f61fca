/* The scatter of samples of side 1 within and between their classes. */
#pragma once

#include "base/job.h"
#include "classify/samples/samples.h"
#include "imaging/nuisance.h"

/* Which features to measure, and how. */
typedef struct {
    int first, inputs;     /* a slice of the features */
    const float *scales;   /* by which each is multiplied; with NULL, 1 / its deviation */
    cbl_nuisance nuisance; /* of the slice; it counts as scatter within classes */
} cbl_scatter_request;

typedef struct {
    size_t inputs;
    int classes;
    double *mean, *scales; /* for each input */
    double *class_means,
        *class_sizes; /* classes x inputs, without the scales; and the samples of each, which may be 0 */
    /* Covariances of the scaled inputs. Every class counts alike in the second. */
    double *within, *between;
    double variance; /* the mean of the diagonal of `within`, without the nuisance */
} cbl_scatter;

/* The result belongs to `pool`. */
cbl_status cbl_scatter_measure(cbl_scatter *scatter, cbl_pool *pool, const cbl_job *job,
                               const cbl_samples *samples, const cbl_scatter_request *request,
                               cbl_error *err);
/* Moves `within` towards a multiple of the identity with the same `variance`: the further, the more inputs
 * there are for each sample. It is positive definite afterwards. */
void cbl_scatter_shrink(cbl_scatter *scatter);
