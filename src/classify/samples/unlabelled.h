/* Patches from all over the training scenes, for learning without labels. */
#pragma once

#include "classify/samples/gather.h"

/* Some thousands, in small windows drawn at random, or every pixel with data of small scenes. There may be
 * none. They belong to `pool`. */
cbl_status cbl_gather_unlabelled(cbl_patches *patches, cbl_pool *pool, const cbl_job *job,
                                 const cbl_scene *scenes, int count, const cbl_features *features, int margin,
                                 cbl_error *err);
