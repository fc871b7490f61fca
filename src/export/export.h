/* Whole models as ONNX graphs, with as much of what comes before and after the network as a graph can hold.
 * docs/export.md says what that is. Each fills an empty graph, and fails with CBL_ERR_INPUT or CBL_ERR_USAGE
 * if the graph could not give the tool's own result. */
#pragma once

#include "export/onnx.h"
#include "upscale/method.h"

/* `sample` is a cube like those to come, and may be NULL. `config` has a model, and no SCT. */
cbl_status cbl_export_upscaler(cbl_onnx *onnx, const cbl_job *job, const cbl_upscale_config *config,
                               cbl_source *sample, cbl_error *err);
cbl_status cbl_export_classifier(cbl_onnx *onnx, const cbl_job *job, const cbl_model *model, cbl_error *err);
