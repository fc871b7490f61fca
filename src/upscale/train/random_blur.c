#include "upscale/train/random_blur.h"

#include "imaging/blur.h"

/* A Gaussian's deviation, in small pixels. The box has 0.29, and the default Gaussian 0.42. */
static const double min_sigma = 0.3, max_sigma = 0.72;

/* A filter between two others. The second lies within the first one's taps. */
static cbl_filter blend(cbl_filter wide, const cbl_filter *narrow, double share)
{
    for (int t = 0; t < wide.taps; t++) wide.weights[t] *= (float)(1 - share);
    for (int t = 0; t < narrow->taps; t++)
        wide.weights[narrow->first - wide.first + t] += (float)share * narrow->weights[t];
    return wide;
}

cbl_filter cbl_random_blur(cbl_random *random, int scale)
{
    const double kind = cbl_random_uniform(random);
    const cbl_filter box = cbl_filter_of_blur((cbl_blur){.kind = CBL_BLUR_BOX}, scale),
                     bicubic = cbl_bicubic_shrink(scale),
                     gaussian = cbl_filter_of_blur(
                         cbl_rounded_gaussian(scale * cbl_random_log_uniform(random, min_sigma, max_sigma)),
                         scale);
    if (kind < 0.15) return box;
    if (kind < 0.45) return bicubic;
    if (kind < 0.85) return gaussian;
    return blend(kind < 0.95 ? gaussian : bicubic, &box, cbl_random_uniform(random));
}
