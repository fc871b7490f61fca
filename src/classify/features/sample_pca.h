/* The principal components of samples. */
#pragma once

#include "classify/samples/patches.h"
#include "imaging/pca.h"

/* Of patches of side 1, of which there must be one. The arrays belong to `pool`. */
cbl_status cbl_basis_of(cbl_pca *basis, cbl_pool *pool, const cbl_job *job, const cbl_patches *patches,
                        cbl_error *err);
