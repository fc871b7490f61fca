/* Independent components, by symmetric FastICA with g = tanh (Hyvarinen, IEEE TNN 10(3), 1999). */
#pragma once

#include "imaging/pca.h"

/* Turns the first `size` axes of `pca`, which must all have variance, into independent ones with unit
 * variance. The job's seed decides their order and signs. Pass the sources and the limit that gave `pca`.
 * About 30,000 pixels are sampled. */
cbl_status cbl_ica_fit(cbl_pca *pca, int size, const cbl_job *job, cbl_source *const *sources, int count,
                       double limit, cbl_error *err);
