/* `cubelens compare`, which scores an estimated cube against the truth. */
#include "cli/command.h"

static cbl_status run(const cbl_invocation *call, cbl_error *err)
{
    return cbl_compare(call->args[0], call->args[1], call->options, call->result, err);
}

const cbl_command cbl_command_compare = {
    .name = "compare",
    .arguments = "TRUTH ESTIMATE",
    .summary = "score an estimated cube against the truth",
    .details = "Prints PSNR in dB over the whole cube and as the mean over bands (mpsnr), RMSE, SSIM, the "
               "spectral angle in degrees (sam) and ERGAS. Bands that are bad and pixels that are missing in "
               "either cube are left out. The flags that describe a cube apply to TRUTH.",
    .example = "cubelens compare scene.hdr restored.tif --scale 4",
    .run = run,
};
