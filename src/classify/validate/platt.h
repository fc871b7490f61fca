/* Platt scaling: the probability that a pixel's class is right, as 1 / (1 + exp(-intercept - slope x
 * lead)), where the lead is that of its highest score over the next. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The outcome for a pixel that was not trained on. */
typedef struct {
    float lead; /* of its highest score over the next */
    bool right;
} cbl_outcome;

typedef struct {
    double intercept, slope;
} cbl_platt_curve;

/* Fits the curve to at least one outcome. */
cbl_platt_curve cbl_platt_fit(const cbl_outcome *outcomes, size_t count);
double cbl_platt_probability(cbl_platt_curve curve, float lead);
