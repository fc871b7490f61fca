/* `cubelens classify`, which maps one cube, or many into a folder. */
#include "cli/command.h"
#include "cli/validation.h"

static cbl_status run(const cbl_invocation *call, cbl_error *err)
{
    return cbl_classify(call->args[0], call->args[1], call->options, call->result, err);
}

const cbl_command cbl_command_classify = {
    .name = "classify",
    .arguments = "CUBE... MAP",
    .summary = "give each pixel a class",
    .details = "Gives each pixel of CUBE a class, with a saved --model or after training on --labels. MAP "
               "may be .tif, .hdr, .img, .npy, .mat or .png. It keeps the labels' class ids, and has 0 where "
               "the cube has no data or the material is unknown. "
               "For several cubes, MAP is a folder, and maps that are up to date are skipped.",
    .example = "cubelens classify scene.hdr map.tif --labels train.tif\n"
               "cubelens classify other.hdr map.tif --model crops.safetensors --confidence sure.tif --table "
               "areas.csv\n"
               "cubelens classify trays/*.hdr maps/ --model seeds.safetensors",
    .run = run,
    .run_many = cbl_classify_many,
    .print = cbl_print_with_validation,
};
