/* Turns a method's scores into the probability that the class it chose is right. A pixel among the
 * training labels is right far more often than one on new ground with the same scores, so each case has
 * its own curve. */
#pragma once

#include "classify/validate/label_positions.h"
#include "classify/validate/platt.h"

typedef struct {
    cbl_platt_curve away;  /* for new ground */
    cbl_platt_curve among; /* for pixels among the training labels */
    /* `among` applies within this distance of a training label, and fades into `away` by twice the distance.
     * It is 0 if there is no such curve. */
    double spacing;
    bool flatters; /* `away` is optimistic, because it was not fitted on whole held-out regions */
    cbl_label_positions positions; /* empty unless it was loaded for the training cube */
} cbl_confidence;

/* Stores all but the labels' positions in the model. */
cbl_status cbl_confidence_store(cbl_model *model, const cbl_confidence *confidence, cbl_error *err);
bool cbl_has_confidence(const cbl_model *model);
/* Loads the calibration for mapping `cube`. Fails for a model that has none. */
cbl_status cbl_confidence_load(cbl_confidence *confidence, const cbl_job *job, const cbl_model *model,
                               cbl_source *cube, cbl_error *err);
/* Fills a probability for each pixel of `scores`, and NaN where its class is -1. */
void cbl_confidence_of_tile(float *probabilities, const cbl_confidence *confidence, const cbl_tile *scores,
                            const int *classes);
/* The lead of the highest score over the next, or 0 if that is not finite. */
float cbl_score_lead(const float *scores, int classes);
