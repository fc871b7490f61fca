/* Support vector machines with the Gaussian kernel exp(-gamma |x - y|^2), one for each pair of classes, on
 * patches of side 1. LIBSVM trains them. Prediction is our own, and does without it. */
#pragma once

#include "classify/method.h"

typedef struct {
    double c, gamma; /* a gamma of 0 stands for the linear kernel x . y */
} cbl_svm_setting;

/* Tunes what is NaN in `setting`, trains on as many of fit->pixels as the `deadline` allows, and adds the
 * machines to the model's state, and their size to fit->parameters. The features may have any common scale.
 */
cbl_status cbl_svm_fit(cbl_fit *fit, cbl_svm_setting *setting, double deadline, cbl_error *err);

/* A method that runs an SVM on its own features puts this first in its options, lists CBL_SVM_OPTIONS in
 * its table, and fits by cbl_svm_method_fit. */
typedef struct {
    cbl_svm_setting setting;
    int pixels;
} cbl_svm_options;

// clang-format off
#define CBL_SVM_OPTIONS                                                                                      \
    {CBL_FLAG("c", cbl_svm_options, setting.c, REAL), .min = 1e-6, .max = 1e6,                               \
     .help = "penalty on errors; cross-validated unless given"},                                             \
    {CBL_FLAG("gamma", cbl_svm_options, setting.gamma, REAL), .min = 1e-6, .max = 1e3,                       \
     .help = "sharpness of the kernel; cross-validated unless given"},                                       \
    {CBL_FIELD(cbl_svm_options, pixels, INT), .initial = "20000", .min = 100, .max = 1e7,                    \
     .help = "most labelled pixels to train on"}
// clang-format on

cbl_status cbl_svm_method_fit(cbl_fit *fit, cbl_error *err);

/* Replaces each NaN in `setting` by what cross-validates best. Past the `deadline`, by cbl_now, it stops and
 * returns the best so far. */
cbl_status cbl_svm_tune(cbl_svm_setting *setting, const cbl_job *job, const cbl_samples *samples,
                        double deadline, cbl_error *err);
/* Adds the machines to `state`. The samples must be sorted by class. */
cbl_status cbl_svm_train(cbl_archive *state, const cbl_job *job, const cbl_samples *samples,
                         cbl_svm_setting setting, cbl_error *err);

/* The arrays in a model. */
typedef struct {
    int count, channels, classes;
    float gamma;
    const int32_t *counts;   /* of each class's vectors */
    const float *vectors;    /* count x channels */
    const float *weights;    /* count x (classes - 1) */
    const float *thresholds; /* for the pairs (0, 1), (0, 2) ... (1, 2) ... */
} cbl_svm_machine;

/* Finds the machines' arrays in `state`, and checks them. */
cbl_status cbl_svm_load(cbl_svm_machine *m, const cbl_archive *state, int channels, int classes,
                        cbl_error *err);
cbl_status cbl_svm_open(cbl_predictor **predictor, const cbl_prediction *prediction, cbl_error *err);
