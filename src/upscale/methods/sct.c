/* Bicubic interpolation, followed by SCT. The pipeline does both, as other methods build on them, and
 * upscale/sct.h has the maths. */
#include "upscale/method.h"

const cbl_upscale_method cbl_method_sct = {
    .name = "sct",
    .summary = "bicubic, corrected to agree with the input; for any sensor",
    .source =
        "Li, Hu, Zhao, Xie and Li, Hyperspectral image super-resolution using deep convolutional neural "
        "network, Neurocomputing, 2017",
    .options = cbl_sct_option_table,
    .options_size = sizeof(cbl_sct_options),
};
