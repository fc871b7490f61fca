/* The ONNX form of a network's head, which turns its last layer into N x classes scores. */
#pragma once

#include "classify/method.h"
#include "export/layers.h"

/* Each replaces *x, which is N x prediction->channels. */
cbl_status cbl_onnx_svm(cbl_onnx *onnx, const cbl_prediction *prediction, const char **x, cbl_error *err);
cbl_status cbl_onnx_elm(cbl_onnx *onnx, const cbl_prediction *prediction, const char **x, cbl_error *err);
/* Replaces *x, which holds patches, by the vote of their pairs; see
 * classify/methods/networks/cnn_ppf/pixel_pairs.h. */
cbl_status cbl_onnx_pairs(cbl_onnx_network *network, const cbl_prediction *prediction, bool by_majority,
                          const char **x, cbl_error *err);
