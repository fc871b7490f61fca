/* The probability that a pixel's class is right, as 1 / (1 + exp(-intercept - slope x lead)). */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* How a pixel that was not trained on fared. */
typedef struct {
    float lead; /* of its highest score over the next */
    bool right;
} cbl_outcome;

typedef struct {
    double intercept, slope;
} cbl_logistic;

/* There must be an outcome. */
cbl_logistic cbl_logistic_fit(const cbl_outcome *outcomes, size_t count);
double cbl_logistic_at(cbl_logistic curve, float lead);
