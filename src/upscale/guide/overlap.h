/* What the sizes and the georeferencing say of a guide's place. */
#pragma once

#include "upscale/guide/placement.h"

/* `window` gets the pixels of the cube that the guide covers, and `pose` the scale and that window's corner.
 * `transform` is the guide's, in the cube's reference system; with NULL, the two must show the same extent.
 */
cbl_status cbl_find_overlap(cbl_window *window, cbl_pose *pose, const cbl_source *cube,
                            const cbl_source *guide, const double *transform, cbl_error *err);
