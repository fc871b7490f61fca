/* Patches from all over the training scenes, for learning without labels. */
#pragma once

#include "classify/samples/gather.h"

/* Gathers some thousands of patches from small windows drawn at random. Small scenes give every pixel that
 * has data, which may be none. The patches belong to `pool`. */
cbl_status cbl_gather_unlabelled(cbl_patches *patches, cbl_pool *pool, const cbl_job *job,
                                 const cbl_scene *scenes, int count, const cbl_features *features, int margin,
                                 cbl_error *err);
