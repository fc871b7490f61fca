/* Minimising a smooth convex function by L-BFGS (Liu and Nocedal, Mathematical Programming 45, 1989). */
#pragma once

#include "base/pool.h"

enum { CBL_LBFGS_MEMORY = 10 };

typedef struct {
    size_t size;
    /* Returns the value at x, and fills its gradient. */
    double (*evaluate)(void *context, const double *x, double *gradient);
    void *context;
    /* For each variable, about the inverse of its second derivative, up to a common factor. */
    const double *scales;

    double *x, value; /* the best so far; it starts at 0 */

    double *gradient, *direction, *last_x, *last_gradient;
    double *steps, *gradient_changes; /* the last changes of x and of the gradient */
    double curvatures[CBL_LBFGS_MEMORY];
    int count;
} cbl_lbfgs;

/* For a struct whose first four fields are set. */
cbl_status cbl_lbfgs_start(cbl_lbfgs *solver, cbl_pool *pool, cbl_error *err);
/* Goes on from x, with a function or scales that may have changed. Call it before the first step too. */
void cbl_lbfgs_restart(cbl_lbfgs *solver);
/* Returns how much the value fell: 0 at the minimum, as far as rounding shows it. */
double cbl_lbfgs_step(cbl_lbfgs *solver);
