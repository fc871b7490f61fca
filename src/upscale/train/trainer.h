/* Trains an upscaler's network on examples that a function draws, and then scores it against bicubic. */
#pragma once

#include "nn/net.h"
#include "upscale/method.h"
#include "upscale/train/whitening.h"

typedef struct {
    cbl_upscaler_fit *fit;
    int batch;
    /* Fills `count` inputs and wanted outputs. Those for scoring are not augmented. */
    cbl_status (*draw)(void *context, cbl_random *random, bool scoring, int count, float *inputs,
                       float *outputs, cbl_error *err);
    void *context;
    bool predicts_residual;  /* the output is what bicubic misses; otherwise, the input is bicubic */
    cbl_optimiser optimiser; /* its rule, rate, schedule and decay */
    double (*loss)(cbl_net *net, int node, const float *target); /* NULL for the mean absolute error */
    bool learns_biases, whitens;

    /* The rest starts zeroed. */
    int step; /* the one that `draw` is called for */
    cbl_net *net;
    float *targets;
    cbl_whitening whitening;
    cbl_params learned; /* with the whitened weights in place of the first layer's */
    json_t *identity;
    cbl_pool pool;
} cbl_upscaler_trainer;

/* Call this first, so that a network too large for the memory is refused before any cube is read. */
cbl_status cbl_upscaler_trainer_compile(cbl_upscaler_trainer *trainer, int patch, cbl_error *err);
/* Starts from the weights of fit->start where they fit, or else from random ones. `checksum` identifies the
 * data, so that a run resumes only on the same. */
cbl_status cbl_upscaler_trainer_run(cbl_upscaler_trainer *trainer, uint32_t checksum, cbl_error *err);
void cbl_upscaler_trainer_free(cbl_upscaler_trainer *trainer);
