/* From a method's scores to the probability that the class it chose is right. A pixel among the training
 * labels is right far more often than one on new ground with the same scores, so each has its own curve. */
#pragma once

#include "classify/validate/label_positions.h"
#include "classify/validate/platt.h"

typedef struct {
    cbl_logistic away, among;
    double spacing; /* `among` holds this near to a landmark, and fades out by twice as far; 0 without it */
    bool flatters;  /* `away` was not fitted on regions behind a buffer */
    cbl_landmarks landmarks; /* on the cube that it was loaded for; they belong to the model */
} cbl_confidence;

/* Stores all but the landmarks. */
cbl_status cbl_confidence_store(cbl_model *model, const cbl_confidence *confidence, cbl_error *err);
bool cbl_has_confidence(const cbl_model *model);
/* Fails for a model without it. */
cbl_status cbl_confidence_load(cbl_confidence *confidence, const cbl_job *job, const cbl_model *model,
                               cbl_source *cube, cbl_error *err);
/* Fills a probability for each pixel of `scores`, and NaN where its class is -1. */
void cbl_confidence_rate(float *probabilities, const cbl_confidence *confidence, const cbl_tile *scores,
                         const int *classes);
/* Of the highest score over the next. */
float cbl_score_lead(const float *scores, int classes);
