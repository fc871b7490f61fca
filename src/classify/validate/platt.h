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
} cbl_logistic;

/* Fits the curve to at least one outcome. */
cbl_logistic cbl_logistic_fit(const cbl_outcome *outcomes, size_t count);
double cbl_logistic_at(cbl_logistic curve, float lead);
