/* `cubelens export`, which writes a network as ONNX. */
#include "cli/command.h"

static cbl_status run(const cbl_invocation *call, cbl_error *err)
{
    return cbl_export(call->count > 1 ? call->args[0] : NULL, call->args[call->count - 1], call->options,
                      call->result, err);
}

const cbl_command cbl_command_export = {
    .name = "export",
    .arguments = "[MODEL] OUT.onnx",
    .summary = "write a network as ONNX, for phones and accelerators",
    .details = "An upscaler takes small cubes of any size, N x bands x rows x columns, and gives what "
               "'upscale --no-sct' does. A classifier takes patches of raw bands, and gives a score for each "
               "class. Without MODEL, --method and --scale name shipped weights. See docs/export.md.",
    .example = "cubelens export crops.safetensors crops.onnx\n"
               "cubelens export rdcnn.onnx --method rdcnn --scale 2\n"
               "cubelens export eigen.onnx --scale 2 --cube typical.hdr",
    .run = run,
};
