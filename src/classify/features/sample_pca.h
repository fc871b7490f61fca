/* The principal components of samples. */
#pragma once

#include "classify/samples/patches.h"
#include "imaging/pca.h"

/* The patches must have side 1, and there must be at least one. The arrays belong to `pool`. */
cbl_status cbl_pca_of_patches(cbl_pca *basis, cbl_pool *pool, const cbl_job *job, const cbl_patches *patches,
                              cbl_error *err);
