/* The solver of multinomial logistic regression, on patches of side 1. The weights W and biases b minimise
 * the sum over samples of the cross-entropy of softmax(W x + b), plus lambda v |W|^2 / 2, where v is the
 * features' total variance. So lambda does not depend on their scale. */
#pragma once

#include "base/progress.h"
#include "classify/methods/linear/affine.h"

typedef struct cbl_logistic_solver cbl_logistic_solver;

/* It belongs to `pool`. The samples may lack classes. */
cbl_status cbl_logistic_solver_new(cbl_logistic_solver **solver, cbl_pool *pool, const cbl_job *job,
                                   const cbl_samples *samples, cbl_error *err);

typedef struct {
    double tolerance; /* of a step's fall in the loss, relative to the loss */
    int max_steps;
    double deadline; /* by cbl_now */
} cbl_logistic_limits;

/* Solves for one lambda, and fills `layer`, which must have the right size. It starts from the previous
 * solution, so a series of falling lambdas is quick. */
cbl_status cbl_logistic_solve(cbl_affine *layer, cbl_logistic_solver *solver, double lambda,
                              cbl_logistic_limits limits, const cbl_task *task, cbl_error *err);
