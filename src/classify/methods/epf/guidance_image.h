/* A picture for filters to take their edges from: the first principal components of the training pixels'
 * features, with their common range there mapped to [-1/2, 1/2]. */
#pragma once

#include "classify/methods/linear/affine.h"

/* Adds it to the model. Past the samples' channels, its bands are zero. */
cbl_status cbl_guide_fit(cbl_fit *fit, int bands, cbl_error *err);
cbl_status cbl_guide_load(cbl_affine *layer, const cbl_prediction *prediction, int bands, cbl_error *err);
/* A tile in `pool` with the window and the validity of `like`, which `features` cover. */
cbl_status cbl_guide_compute(cbl_tile *guide, cbl_pool *pool, const cbl_affine *layer,
                             const cbl_feature_block *features, const cbl_tile *like, int threads,
                             cbl_error *err);
