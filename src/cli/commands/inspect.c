/* `cubelens inspect`, which draws a model's kernels and feature maps. */
#include "cli/command.h"

static cbl_status run(const cbl_invocation *call, cbl_error *err)
{
    return cbl_inspect(call->args[0], call->args[1], call->options, call->result, err);
}

const cbl_command cbl_command_inspect = {
    .name = "inspect",
    .arguments = "MODEL OUT.html",
    .summary = "draw a model's kernels and feature maps",
    .details =
        "Writes one page with a network's first kernels, before and after training, and its layers. Given "
        "a classifier's cube and labels, it adds the feature maps of a typical pixel of each class, and "
        "the class map beside the image and the labels.",
    .example = "cubelens inspect crops.safetensors crops.html --cube scene.hdr --labels fields.gpkg",
    .run = run,
};
