/* Finds how blurred a cube must at least be, by comparing it with its guide.
 *
 * Regress the reduced guide on the cube, in their coarse detail. If the guide was reduced by the sensor's own
 * blur, the same fit has a gain of 1 in their fine detail too. A narrower blur gives a higher gain. Noise and
 * changes in the guide do not alter that gain, as they are unrelated to the cube. Parallax, and noise in the
 * cube, lower it. So the blur that gives a gain of 1 is right or too narrow, unlike the one with which the
 * two images agree best. */
#pragma once

#include "base/job.h"
#include "cube/source.h"

/* `optics` gets that of a sensor's blur without sharpening; see imaging/blur.h. It is 0 where the images are
 * too small or too flat to tell. The guide is on the cube's fine grid. */
cbl_status cbl_find_least_blur(double *optics, const cbl_job *job, cbl_source *cube, cbl_source *guide,
                               int scale, cbl_error *err);
