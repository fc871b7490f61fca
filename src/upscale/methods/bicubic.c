/* Bicubic interpolation of each band (see imaging/resample.h), alone or followed by SCT (upscale/sct.h).
 * The pipeline does both, as other methods build on them. */
#include "upscale/method.h"

const cbl_upscale_method cbl_method_bicubic = {
    .name = "bicubic",
    .summary = "cubic interpolation of each band, the baseline",
    .source = "Keys, Cubic convolution interpolation for digital image processing, IEEE Trans. ASSP, 1981",
    .skips_sct = true,
};

const cbl_upscale_method cbl_method_sct = {
    .name = "sct",
    .summary = "bicubic, corrected to agree with the input; for any sensor",
    .source =
        "Li, Hu, Zhao, Xie and Li, Hyperspectral image super-resolution using deep convolutional neural "
        "network, Neurocomputing, 2017",
    .options = cbl_sct_option_table,
    .options_size = sizeof(cbl_sct_options),
};
