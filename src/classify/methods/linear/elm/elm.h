/* The extreme learning machine, on patches of side 1. With z the features, centred and scaled alike to a mean
 * squared length of 1, and w and b drawn from the standard normal, unit j gives h_j = tanh(gain w_j . z +
 * b_j). The scores are a ridge regression from h to one-hot labels: (H'H + lambda units I) B = H'Y. Source:
 * Huang, Zhou, Ding and Zhang, IEEE Transactions on Systems, Man, and Cybernetics B 42(2), 2012. */
#pragma once

#include "classify/method.h"

enum { CBL_ELM_UNITS = 1000 }; /* the default */

typedef struct {
    int units;
    double gain, lambda;
} cbl_elm_setting;

/* Tunes what is NaN in `setting`, trains on as many samples as the `deadline` allows, and adds both layers to
 * the model's state, and their size to fit->parameters. The features may have any common scale. */
cbl_status cbl_elm_fit(cbl_fit *fit, cbl_elm_setting *setting, double deadline, cbl_error *err);
cbl_status cbl_elm_open(cbl_predictor **predictor, const cbl_prediction *prediction, cbl_error *err);
