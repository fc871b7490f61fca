/* `cubelens degrade`, which simulates a coarser sensor. */
#include "cli/command.h"

static cbl_status run(const cbl_invocation *call, cbl_error *err)
{
    return cbl_degrade(call->args[0], call->args[1], call->options, call->result, err);
}

const cbl_command cbl_command_degrade = {
    .name = "degrade",
    .arguments = "IN OUT",
    .summary = "blur and reduce a cube, to test an upscaler on it",
    .details =
        "Makes the cube that a coarser sensor would have recorded: blurs IN, keeps one pixel in R each way "
        "and, with --snr, adds noise. Rows at the bottom and columns at the right that do not fill a block "
        "of R are dropped. --guide also writes a sharp RGB image, to test fusion with.",
    .example = "cubelens degrade scene.hdr small.tif --scale 4 --snr 30",
    .run = run,
};
