/* A network's layers as ONNX nodes. ONNX is channels-first, and the runtimes of phones work best with four
 * axes. So a tensor of depth 1 is N x C x rows x columns, one with only depth is N x C x depth x 1, and only
 * the others have five axes.
 */
#pragma once

#include "export/onnx.h"
#include "nn/graph.h"

/* Set the first three fields, and leave the last zero. */
typedef struct {
    cbl_onnx *onnx;
    const cbl_graph *graph;
    bool any_size; /* The input may have any rows and columns. The graph must then be able to stream. */
    struct cbl_written_param *written; /* so that layers and runs share their constants */
} cbl_onnx_network;

/* Adds one run of the network on *value, and replaces that by the result. Refuses an op that ONNX lacks. */
cbl_status cbl_onnx_run(cbl_onnx_network *network, const char **value, cbl_error *err);

/* Turns a tensor of this shape into N x positions x C. */
const char *cbl_onnx_to_sequence(cbl_onnx *onnx, const char *x, cbl_shape shape);
