/* What the files of the method `jsr` share. It classifies by a dictionary of the training pixels, and
 * pursuit.h has the maths. */
#pragma once

#include "classify/method.h"

enum { CBL_JSR_MAX_TUNED_SIDE = 9, CBL_JSR_MAX_SPARSITY = 200 };

typedef struct {
    int side, sparsity;
    int norm; /* a cbl_pursuit_norm, plus 1 */
} cbl_jsr_setting;

/* Tunes the fields of `setting` that are 0, and adds the setting and the dictionary to the model. Features
 * that are `centred` get a lift (see pursuit.h), so that the pursuit can tell x from -x and from 2 x. */
cbl_status cbl_jsr_fit(cbl_fit *fit, cbl_jsr_setting *setting, bool centred, double deadline, cbl_error *err);
cbl_status cbl_jsr_open(cbl_predictor **predictor, const cbl_prediction *prediction, cbl_error *err);
