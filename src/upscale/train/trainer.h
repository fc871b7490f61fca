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
    cbl_optimiser optimiser; /* its rule, rate and decay */
    bool squared_error, learns_biases, whitens;

    cbl_net *net;
    float *wanted;
    cbl_whitening whitening;
    cbl_params moved; /* those that are learned, with the whitened weights in place of the first layer's */
    json_t *identity;
    cbl_pool pool;
} cbl_regression;

/* Comes first, so that a network too large for the memory is refused before any cube is read. */
cbl_status cbl_regression_compile(cbl_regression *r, int patch, cbl_error *err);
/* Starts from the weights of fit->start where they fit, or else from random ones. `checksum` is the data's.
 */
cbl_status cbl_regression_train(cbl_regression *r, uint32_t checksum, cbl_error *err);
void cbl_regression_free(cbl_regression *r);
