/* The upscaling methods that can be exported: one file each, and one line in upscaler.c. */
#pragma once

#include "export/images.h"
#include "export/layers.h"
#include "upscale/method.h"

typedef struct {
    cbl_onnx *onnx;
    cbl_onnx_network network;
    cbl_source *sample;      /* may be NULL */
    cbl_upscale_context ctx; /* open; with a sample, it has the statistics and components of that */
    int bands;
    cbl_filter bicubic;
} cbl_upscaler_export;

/* Each replaces *x, the small cube, by the large one. */
cbl_status cbl_export_rdcnn(cbl_upscaler_export *e, const char **x, cbl_error *err);
cbl_status cbl_export_sdcnn(cbl_upscaler_export *e, const char **x, cbl_error *err);
cbl_status cbl_export_eigen(cbl_upscaler_export *e, const char **x, cbl_error *err);

/* The root mean square of each sample, over the bands where `used`, which may be NULL, is 1. Never 0. */
const char *cbl_onnx_deviation(cbl_onnx *onnx, const char *centred, const char *used);
