/* Classifying by a dictionary of the training pixels. jsr/pursuit.h has the maths. */
#pragma once

#include "classify/method.h"

enum { CBL_JSR_WIDEST_TUNED = 9, CBL_JSR_MOST_SPARSITY = 200 };

typedef struct {
    int side, sparsity;
    int norm; /* a cbl_pursuit_norm, plus 1 */
} cbl_jsr_setting;

/* Tunes what is 0 in `setting`, and adds it and the dictionary to the model. Features that are `centred` get
 * a lift, by which a pursuit tells x from -x and from 2 x. */
cbl_status cbl_jsr_fit(cbl_fit *fit, cbl_jsr_setting *setting, bool centred, double deadline, cbl_error *err);
cbl_status cbl_jsr_open(cbl_predictor **predictor, const cbl_prediction *prediction, cbl_error *err);
