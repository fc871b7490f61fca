/* What every network that classifies a patch shares: training by cross-entropy, and prediction in batches.
 * The graph's first node takes the patch, and its last gives a score for each class. */
#pragma once

#include "classify/method.h"

typedef struct {
    int batch, default_steps;
    cbl_optimiser optimiser;
    float smoothing; /* the share of each target that is spread over all classes */
} cbl_patch_recipe;

/* Adds the input node to the model's graph. */
int cbl_patch_net_input(cbl_fit *fit);
/* Trains the model's graph on patches drawn at random, each in one of the square's eight orientations. */
cbl_status cbl_patch_net_fit(cbl_fit *fit, const cbl_patch_recipe *recipe, cbl_error *err);
cbl_status cbl_patch_net_open(cbl_predictor **predictor, const cbl_prediction *prediction, cbl_error *err);
