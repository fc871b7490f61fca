/* `cubelens convert`, which copies a cube or a map to another format. */
#include "cli/command.h"

static cbl_status run(const cbl_invocation *call, cbl_error *err)
{
    return cbl_convert(call->args[0], call->args[1], call->options, call->result, err);
}

const cbl_command cbl_command_convert = {
    .name = "convert",
    .arguments = "IN OUT",
    .summary = "copy a cube or map, or a part of it, to another format",
    .details = "The extension of OUT chooses its format: .tif, .hdr or .img (ENVI), .npy, .mat, or .png for "
               "a map. A cube is written as float32, after any scale and offset that IN declares, and its "
               "bands keep their order. A map stays a map.",
    .example = "cubelens convert scene.hdr part.tif --wavelengths 430..950 --window 0,0,500,400\n"
               "cubelens convert map.tif map.png",
    .run = run,
};
