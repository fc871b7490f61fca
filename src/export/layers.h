/* A network's layers as ONNX nodes. ONNX is channels-first, and phones like four axes. So a tensor is
 * N x C x rows x columns where its depth is 1, else N x C x depth x 1 where it is a line, and else has five.
 */
#pragma once

#include "export/onnx.h"
#include "nn/graph.h"

/* It starts zeroed but for the first three. */
typedef struct {
    cbl_onnx *onnx;
    const cbl_graph *graph;
    bool any_size; /* the rows and columns are not those that the graph declares; it must be able to stream */
    struct cbl_written_param *written; /* so that layers and runs share their constants */
} cbl_onnx_network;

/* Adds one run of the network on *value, and replaces that by the result. Refuses an op that ONNX lacks. */
cbl_status cbl_onnx_run(cbl_onnx_network *network, const char **value, cbl_error *err);

/* One node of that run, for the files that convert ops. */
typedef struct {
    cbl_onnx_network *network;
    cbl_onnx *onnx;
    const cbl_node *node;
    const char **inputs; /* ends with NULL */
    cbl_shape in;        /* of the first */
} cbl_onnx_layer;

/* N x positions x C from a tensor of this shape, and back. */
const char *cbl_onnx_to_sequence(cbl_onnx *onnx, const char *x, cbl_shape shape);
const char *cbl_onnx_from_sequence(cbl_onnx *onnx, const char *x, cbl_shape shape);
/* NULL for a cell that ONNX lacks. */
const char *cbl_onnx_recurrent(const cbl_onnx_layer *layer);
