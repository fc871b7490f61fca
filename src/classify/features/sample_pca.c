#include "classify/features/sample_pca.h"

cbl_status cbl_pca_of_patches(cbl_pca *basis, cbl_pool *pool, const cbl_job *job, const cbl_patches *patches,
                              cbl_error *err)
{
    CBL_TRY(cbl_require_memory(job, 3.0 * (double)cbl_covariance_bytes(patches->channels),
                               "the covariance of the features", err));
    cbl_covariance covariance;
    CBL_TRY(cbl_covariance_start(&covariance, pool, job, patches->channels, NULL, err));
    for (size_t i = 0; i < patches->count; i++) cbl_covariance_add(&covariance, patches->items[i].corner);
    return cbl_pca_of(basis, pool, &covariance, err);
}
