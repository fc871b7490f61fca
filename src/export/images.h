/* Steps on images of any size, N x bands x rows x columns, as ONNX nodes. */
#pragma once

#include "export/onnx.h"
#include "imaging/resample.h"

/* Multiplies each pixel by an outputs x inputs matrix. `bias` may be NULL. */
const char *cbl_onnx_mix(cbl_onnx *onnx, const char *x, const float *matrix, const float *bias, int outputs,
                         int inputs);
/* Takes the `count` bands that `bands` lists. */
const char *cbl_onnx_select_bands(cbl_onnx *onnx, const char *x, const int *bands, int count);
/* One value for each band, to add or multiply. */
const char *cbl_onnx_per_band(cbl_onnx *onnx, const float *values, int bands);
/* Takes `margin` pixels off each side. */
const char *cbl_onnx_trim(cbl_onnx *onnx, const char *x, int margin);
/* As cbl_resample, for a filter whose `down` is 1. The result also covers `beyond` mirrored pixels of `x` on
 * each side. */
const char *cbl_onnx_resample(cbl_onnx *onnx, const char *x, int bands, const cbl_filter *filter, int beyond);
