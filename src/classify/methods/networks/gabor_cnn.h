/* The filter of gabor-cnn, which the ONNX export reads too. It keeps its input features, and appends the
 * Gabor responses of the first few, times a gain. */
#pragma once

#include "classify/method.h"
#include "imaging/gabor.h"

typedef struct {
    cbl_block_filter base;
    cbl_gabor bank;
    int filtered, threads;
    float gain;
} cbl_gabor_cnn_filter;
