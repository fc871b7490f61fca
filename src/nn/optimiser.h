/* Update rules and the schedules of their rates. */
#pragma once

#include "nn/params.h"

typedef enum {
    CBL_ADAM, /* with decoupled weight decay */
    CBL_SGD,  /* with momentum, and decay added to the gradient */
} cbl_update_rule;

typedef enum {
    CBL_COSINE,   /* half a cosine, down to zero */
    CBL_QUARTERS, /* divided by 10 after each quarter */
    CBL_CONSTANT,
} cbl_schedule;

typedef struct {
    cbl_update_rule rule;
    double rate;
    cbl_schedule schedule;
    double warmup;   /* the share of training over which the rate rises from zero */
    double momentum; /* for Adam, beta1; beta2 is 0.999 */
    double decay;
    double clip; /* the largest norm of the group's whole gradient, or 0 for no limit */
} cbl_optimiser;

/* What an optimiser remembers of one parameter. */
typedef struct {
    cbl_param *param;
    float *mean, *square; /* running means of the gradient and, for Adam, of its square */
} cbl_moving_param;

/* The rate when `fraction` of training is done. */
double cbl_optimiser_rate(const cbl_optimiser *optimiser, double fraction);
/* Makes update number `step`, from 1. Returns false, and changes nothing, if a gradient is not finite. */
bool cbl_optimiser_update(const cbl_optimiser *optimiser, const cbl_moving_param *group, int count, int step,
                          double fraction, int threads);
