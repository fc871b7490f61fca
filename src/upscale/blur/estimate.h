/* Estimates the blur of a cube from the cube itself.
 *
 * The result is a sensor's blur (imaging/blur.h), whose two numbers also come close to the box, a Gaussian
 * and the bicubic shrink. A small network (network.h) looks at a few windows of the cube, and weighs their
 * pixels. So it can rely on sharp edges, and ignore texture, noise and whatever is out of focus.
 *
 * A soft scene and a wide blur look much alike, and overstating a blur costs more than understating it. So
 * the network does not learn the likeliest blur, but the one that loses the least on average when the cube is
 * upscaled. That depends on the scale. models/blur/ has the training. */
#pragma once

#include "cube/source.h"
#include "imaging/blur.h"

/* Reads a small part of a large cube, unless that is nearly all missing or flat. A cube without detail gets
 * a cautious blur. The result is rounded, so that its name describes it exactly, and none of the job's
 * settings change it. */
cbl_status cbl_blur_of_cube(cbl_blur *blur, const cbl_job *job, cbl_source *cube, int scale, cbl_error *err);
