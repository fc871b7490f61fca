/* Places a guide over a cube by their sizes or their georeferencing, without looking at their pixels. */
#pragma once

#include "upscale/guide/placement.h"

/* `window` gets the pixels of the cube that the guide covers, and `placement` gets the scale and where that
 * window starts in the guide. `transform` is the guide's, in the cube's reference system. If it is NULL, the
 * two must show the same extent. */
cbl_status cbl_find_overlap(cbl_window *window, cbl_guide_placement *placement, const cbl_source *cube,
                            const cbl_source *guide, const double *transform, cbl_error *err);
