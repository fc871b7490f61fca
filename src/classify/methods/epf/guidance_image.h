/* The guidance image from which epf's filters take their edges. It is the first principal components of
 * the training pixels' features, with their common range on those pixels mapped to [-1/2, 1/2]. */
#pragma once

#include "classify/methods/linear/affine.h"

/* Fits the projection to the image, and adds it to the model. Any channels beyond the samples' own are
 * zero. */
cbl_status cbl_guidance_fit(cbl_fit *fit, int channels, cbl_error *err);
cbl_status cbl_guidance_load(cbl_affine *layer, const cbl_prediction *prediction, int channels,
                             cbl_error *err);
/* Computes the image as a tile in `pool`, with the window and the valid pixels of `like`. `features` must
 * cover that window. */
cbl_status cbl_guidance_compute(cbl_tile *guidance, cbl_pool *pool, const cbl_affine *layer,
                                const cbl_feature_block *features, const cbl_tile *like, int threads,
                                cbl_error *err);
