/* Softmax regression on patches of side 1. The weights W and biases b minimise the sum over samples of the
 * cross-entropy of softmax(W x + b), plus lambda v |W|^2 / 2, where v is the features' total variance. So
 * lambda does not depend on their scale. */
#pragma once

#include "base/progress.h"
#include "classify/methods/linear/affine.h"

typedef struct cbl_softmax cbl_softmax;

/* It belongs to `pool`. The samples may lack classes. */
cbl_status cbl_softmax_new(cbl_softmax **softmax, cbl_pool *pool, const cbl_job *job,
                           const cbl_samples *samples, cbl_error *err);

typedef struct {
    double tolerance; /* of a step's fall in the loss, relative to the loss */
    int most_steps;
    double deadline; /* by cbl_now */
} cbl_softmax_limits;

/* Starts from the last solution, so falling lambdas are quick. Fills a layer of the right size. */
cbl_status cbl_softmax_solve(cbl_affine *layer, cbl_softmax *softmax, double lambda,
                             cbl_softmax_limits limits, const cbl_task *task, cbl_error *err);
