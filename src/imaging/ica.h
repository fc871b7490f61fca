/* Independent components, by symmetric FastICA with g = tanh (Hyvarinen, IEEE TNN 10(3), 1999). */
#pragma once

#include "imaging/pca.h"

/* Fills the size x size rotation W that makes the channels of W z least Gaussian, for `count` rows of white
 * `z`. It starts at random, by the job's seed, which decides the order and the signs. */
cbl_status cbl_ica_rotation(double *rotation, const cbl_job *job, const float *z, size_t count, int size,
                            cbl_error *err);

/* Turns the first `size` axes of `pca`, which all have variance, into independent ones with unit variance.
 * The other arguments are those that gave `pca`; some 30,000 pixels count. */
cbl_status cbl_ica_fit(cbl_pca *pca, int size, const cbl_job *job, cbl_source *const *sources, int count,
                       double limit, cbl_error *err);
