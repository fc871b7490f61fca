/* Fine-tunes a model on the cube that it is about to upscale, by learning to restore that from a reduced copy
 * (Shocher, Cohen and Irani, "Zero-shot super-resolution", CVPR 2018). Up to a quarter of the cube is held
 * out, and decides whether the result is kept. */
#pragma once

#include "upscale/method.h"

typedef struct {
    cbl_model *model;     /* the caller frees it; NULL unless it is the better one */
    double before, after; /* gains over bicubic on the held-out part, in dB; NaN where not measured */
    int steps;
} cbl_adaptation;

/* A cube that is too small or too empty to learn from is no failure, but gets a notice. */
cbl_status cbl_adapt(cbl_adaptation *adaptation, const cbl_job *job, const cbl_upscale_config *config,
                     cbl_source *cube, const cbl_train_options *limits, cbl_error *err);
