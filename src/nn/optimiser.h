/* Update rules and the schedules of their rates. nn/cpu/update.h applies them.
 * Sources: Kingma and Ba, "Adam", ICLR 2015; Loshchilov and Hutter, "Decoupled weight decay regularization",
 * ICLR 2019. */
#pragma once

#include "nn/params.h"

typedef enum {
    CBL_ADAM, /* with decoupled weight decay */
    CBL_SGD,  /* with momentum, and decay added to the gradient */
    CBL_MUON, /* for weights, but not for biases; see nn/cpu/muon.h */
} cbl_update_rule;

typedef enum {
    CBL_COSINE,   /* half a cosine, down to zero */
    CBL_QUARTERS, /* divided by 10 after each quarter */
    CBL_CONSTANT,
    CBL_LINEAR, /* a straight line, down to zero */
} cbl_schedule;

/* Adam's other constants, as Kingma and Ba give them. */
#define CBL_ADAM_BETA2 0.999F
#define CBL_ADAM_EPSILON 1e-8F

typedef struct {
    cbl_update_rule rule;
    double rate;
    cbl_schedule schedule;
    double warmup;   /* the share of training over which the rate rises from zero */
    double momentum; /* for Adam, beta1 */
    double decay;
    double clip; /* the largest norm of the group's whole gradient, or 0 for no limit */
} cbl_optimiser;

/* An optimiser's state for one parameter. */
typedef struct {
    cbl_param *param;
    float *mean, *square; /* running means of the gradient and, for Adam, of its square */
    float *scratch;       /* for Muon */
} cbl_optimiser_state;

/* The rate when `fraction` of training is done. */
double cbl_optimiser_rate(const cbl_optimiser *optimiser, double fraction);
