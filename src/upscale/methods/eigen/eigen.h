/* The parts of the method in methods/eigen.c. */
#pragma once

#include "upscale/method.h"

typedef struct {
    int batch, patch;
    double rate, decay;
    bool augment;
} cbl_eigen_training;

typedef struct {
    int components, passes; /* 0 passes: by the cube's size */
} cbl_eigen_running;

/* Trains the model's graph from the weights that it has. */
cbl_status cbl_eigen_fit(cbl_upscaler_fit *fit, const cbl_eigen_training *options, cbl_error *err);

cbl_status cbl_eigen_open(cbl_enlarger *enlarger, cbl_error *err);
cbl_status cbl_eigen_survey(cbl_enlarger *enlarger, cbl_source *source, cbl_error *err);
cbl_status cbl_eigen_enlarge_components(const cbl_enlarger *enlarger, cbl_pool *pool, const cbl_tile *small,
                                        cbl_window core, cbl_tile *fine, cbl_error *err);
void cbl_eigen_close(cbl_enlarger *enlarger);
