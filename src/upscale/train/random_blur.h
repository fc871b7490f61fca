/* The blurs that sensors have, for training. */
#pragma once

#include "base/random.h"
#include "imaging/resample.h"

/* A filter that reduces by `scale`: the box of a detector, a Gaussian, the two combined, or the bicubic
 * shrink of a resampled product. */
cbl_filter cbl_random_blur(cbl_random *random, int scale);
