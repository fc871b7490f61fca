/* Principal components of a cube's valid pixels, from one streaming pass. */
#pragma once

#include "base/job.h"
#include "cube/source.h"
#include "imaging/covariance.h"

/* Component k of a spectrum x is axes[k] . (x - mean). A bad band has no weight in any component that
 * has variance. */
typedef struct {
    int bands;
    double *mean;      /* for each band */
    double *axes;      /* bands x bands: unit rows, each with its largest entry positive */
    double *variances; /* of each component, falling and never negative */
    double count;      /* of pixels */
} cbl_pca;

/* Finishes the covariance, and takes over its arrays. */
cbl_status cbl_pca_of(cbl_pca *pca, cbl_pool *pool, cbl_covariance *covariance, cbl_error *err);
/* Of cubes that have the same bands. Pixels with a value beyond `limit` are left out. The arrays belong to
 * `pool`. Fails when no pixel is valid. */
cbl_status cbl_pca_fit(cbl_pca *pca, cbl_pool *pool, const cbl_job *job, cbl_source *const *sources,
                       int count, double limit, cbl_error *err);
