/* `cubelens train classifier`, which trains a classifier and prints its validation. */
#include "cli/command.h"
#include "cli/validation.h"

static cbl_status run(const cbl_invocation *call, cbl_error *err)
{
    return cbl_train_classifier(call->count > 1 ? call->args[0] : NULL, call->args[call->count - 1],
                                call->options, call->result, err);
}

const cbl_command cbl_command_train_classifier = {
    .name = "train classifier",
    .arguments = "[CUBE|LIBRARY] -o MODEL",
    .summary = "train a classifier, and save it",
    .details = "Trains a classifier on the pixels of CUBE that --labels gives a class, or on every cube of a "
               "--list, or on a LIBRARY of spectra (.sli or .csv), and saves it for 'classify --model'. It "
               "reports the accuracy on regions that it held "
               "out. A network also keeps MODEL.checkpoint, from which --resume goes on.",
    .example =
        "cubelens train classifier scene.hdr --labels train.tif -o crops.safetensors\n"
        "cubelens train classifier materials.sli --field level_3 -o materials.safetensors\n"
        "cubelens train classifier --list trays.csv -o seeds.safetensors\n"
        "cubelens train classifier scene.hdr --labels train.tif -o net.safetensors --method dffn --minutes 5",
    .run = run,
    .print = cbl_print_with_validation,
};
