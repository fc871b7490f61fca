/* Bicubic interpolation of each band (see imaging/resample.h). The pipeline does it, as other methods build
 * on it. */
#include "upscale/method.h"

const cbl_upscale_method cbl_method_bicubic = {
    .name = "bicubic",
    .summary = "cubic interpolation of each band, the baseline",
    .source = "Keys, Cubic convolution interpolation for digital image processing, IEEE Trans. ASSP, 1981",
    .skips_sct = true,
};
