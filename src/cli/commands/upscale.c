/* `cubelens upscale`, which upscales one cube, or many into a folder. */
#include "cli/command.h"

static cbl_status run(const cbl_invocation *call, cbl_error *err)
{
    return cbl_upscale(call->args[0], call->args[1], call->options, call->result, err);
}

const cbl_command cbl_command_upscale = {
    .name = "upscale",
    .arguments = "IN... OUT",
    .summary = "raise a cube's spatial resolution",
    .details =
        "Gives IN R times more pixels each way. OUT has the same bands, units and place on the ground. "
        "The default method, eigen, serves any sensor and scale; it is sharper if you state the --blur. With "
        "--guide, the detail comes from a sharper image of the scene. For several cubes, OUT is a folder, "
        "and outputs that are up to date are skipped.",
    .example = "cubelens upscale scene.hdr large.tif --scale 2\n"
               "cubelens upscale scene.hdr large.tif --guide photo.jpg\n"
               "cubelens upscale scene.hdr large.tif --model camera.safetensors\n"
               "cubelens upscale captures/*.hdr large/ --scale 2",
    .run = run,
    .run_many = cbl_upscale_many,
};
