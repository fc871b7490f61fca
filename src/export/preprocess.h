/* The ONNX form of classify/preprocess/preprocess.c. */
#pragma once

#include "classify/preprocess/preprocess.h"
#include "export/onnx.h"

/* `x` is N x good bands x side x side. A graph sees no whole cube, so it takes the cube's gain to be 1. */
const char *cbl_onnx_preprocess(cbl_onnx *onnx, const cbl_preprocessing *preprocessing, const char *x,
                                int side);
