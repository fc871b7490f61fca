/* `cubelens train upscaler`, which trains an upscaler on sharp cubes. */
#include "cli/command.h"

static cbl_status run(const cbl_invocation *call, cbl_error *err)
{
    int cubes = call->count - 1;
    return cbl_train_upscaler(call->args, cubes, call->args[cubes], call->options, call->result, err);
}

const cbl_command cbl_command_train_upscaler = {
    .name = "train upscaler",
    .arguments = "[CUBE...] -o MODEL",
    .summary = "train an upscaler on sharp cubes, and save it",
    .details = "Reduces patches of the cubes, learns to restore them, and saves the network for 'upscale "
               "--model'. It reports the gain on regions that it held out. With --generated, it needs no "
               "cubes. It also keeps MODEL.checkpoint, from which --resume goes on.",
    .example = "cubelens train upscaler trays/*.hdr -o camera.safetensors --scale 2 --minutes 30\n"
               "cubelens train upscaler trays/*.hdr -o tuned.safetensors --scale 2 --from shipped\n"
               "cubelens train upscaler --generated -o any.safetensors --scale 5 --minutes 30",
    .run = run,
};
