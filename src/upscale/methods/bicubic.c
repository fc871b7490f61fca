/* Bicubic interpolation of each band (see imaging/resample.h), alone or followed by SCT (upscale/sct.h). */
#include "upscale/method.h"
#include "upscale/sct.h"

static cbl_status open_bicubic(cbl_enlarger *enlarger, cbl_error *err)
{
    (void)err;
    cbl_filter filter = cbl_bicubic_enlarge(enlarger->scale);
    enlarger->margin = cbl_filter_margin(&filter);
    return CBL_OK;
}

static cbl_status enlarge(const cbl_enlarger *enlarger, const cbl_tile *in, cbl_tile *out, cbl_error *err)
{
    cbl_filter filter = cbl_bicubic_enlarge(enlarger->scale);
    return cbl_resample(enlarger->job, &filter, in, out, err);
}

const cbl_upscale_method cbl_method_bicubic = {
    .name = "bicubic",
    .summary = "cubic interpolation of each band, the baseline",
    .source = "Keys, Cubic convolution interpolation for digital image processing, IEEE Trans. ASSP, 1981",
    .skips_sct = true,
    .open = open_bicubic,
    .enlarge = enlarge,
};

const cbl_upscale_method cbl_method_sct = {
    .name = "sct",
    .summary = "bicubic, corrected to agree with the input; for any sensor",
    .source =
        "Li, Hu, Zhao, Xie and Li, Hyperspectral image super-resolution using deep convolutional neural "
        "network, Neurocomputing, 2017",
    .options = cbl_sct_option_table,
    .options_size = sizeof(cbl_sct_options),
    .open = open_bicubic,
    .enlarge = enlarge,
};
