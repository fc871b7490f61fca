/* Finds the tone curve and the blur with which a guide that is already in place agrees best with the cube.
 * The given ones are kept unless others are clearly better. */
#pragma once

#include "upscale/guide/registration.h"

/* Sets the registration's tone curve, its `explained`, and its blur. Fails if a small cube
 * and the guide have no data in common. */
cbl_status cbl_calibrate_guide(cbl_registration *registration, const cbl_job *job, cbl_source *cube,
                               cbl_source *guide, cbl_error *err);
