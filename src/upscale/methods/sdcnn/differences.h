/* Trains a network of one band on the differences between neighbouring bands, and on their mean. */
#pragma once

#include "upscale/method.h"

typedef struct {
    int batch, patch;
    double rate;
} cbl_difference_training;

/* The model's graph takes a patch of such an image, interpolated, and gives what the middle of it misses. */
cbl_status cbl_differences_fit(cbl_upscaler_fit *fit, const cbl_difference_training *options, cbl_error *err);
