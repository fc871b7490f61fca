#include "linalg/lbfgs.h"

#include <string.h>

#include "base/numbers.h"
#include "linalg/rows.h"

enum { MEMORY = CBL_LBFGS_MEMORY, MAX_TRIES = 30 };
/* Of the fall that the slope promises, a step must reach this share (Armijo's rule), or else shrink. */
static const double ENOUGH = 1e-4, SHRINK = 0.3;

cbl_status cbl_lbfgs_start(cbl_lbfgs *s, cbl_pool *pool, cbl_error *err)
{
    double **vectors[] = {&s->x, &s->gradient, &s->direction, &s->last_x, &s->last_gradient};
    for (int i = 0; i < CBL_COUNT(vectors); i++) *vectors[i] = CBL_NEW(pool, double, s->size);
    s->steps = CBL_NEW(pool, double, (MEMORY * s->size));
    s->turns = CBL_NEW(pool, double, (MEMORY * s->size));
    return pool->failed ? cbl_out_of_memory(err) : CBL_OK;
}

void cbl_lbfgs_restart(cbl_lbfgs *s)
{
    s->count = 0;
    s->value = s->evaluate(s->context, s->x, s->gradient);
}

/* The gradient times an estimate of the inverse Hessian, by the two-loop recursion. */
static void find_direction(const cbl_lbfgs *s)
{
    const size_t n = s->size;
    const int oldest = CBL_MAX(0, s->count - MEMORY);
    double *d = memcpy(s->direction, s->gradient, n * sizeof *d), shares[MEMORY] = {0}, factor = 1;
    for (int age = s->count - 1; age >= oldest; age--) {
        const int i = age % MEMORY;
        shares[i] = cbl_dot(s->steps + i * n, d, n) / s->curvatures[i];
        cbl_add_multiple(d, s->turns + i * n, -shares[i], n);
    }
    if (s->count) {
        const int newest = (s->count - 1) % MEMORY;
        const double *turn = s->turns + newest * n;
        double length = 0;
        for (size_t j = 0; j < n; j++) length += turn[j] * turn[j] * s->scales[j];
        factor = s->curvatures[newest] / length;
    }
    for (size_t j = 0; j < n; j++) d[j] *= factor * s->scales[j];
    for (int age = oldest; age < s->count; age++) {
        const int i = age % MEMORY;
        cbl_add_multiple(d, s->steps + i * n, shares[i] - cbl_dot(s->turns + i * n, d, n) / s->curvatures[i],
                         n);
    }
}

static void remember(cbl_lbfgs *s)
{
    const size_t n = s->size, slot = s->count++ % MEMORY;
    double *step = s->steps + slot * n, *turn = s->turns + slot * n;
    for (size_t j = 0; j < n; j++) {
        step[j] = s->x[j] - s->last_x[j];
        turn[j] = s->gradient[j] - s->last_gradient[j];
    }
    s->curvatures[slot] = cbl_dot(step, turn, n);
    if (!(s->curvatures[slot] > 0)) s->count = 0;
}

double cbl_lbfgs_step(cbl_lbfgs *s)
{
    const size_t n = s->size, bytes = n * sizeof(double);
    find_direction(s);
    const double slope = cbl_dot(s->gradient, s->direction, n), before = s->value;
    memcpy(s->last_x, s->x, bytes);
    memcpy(s->last_gradient, s->gradient, bytes);
    double length = 1;
    for (int tries = 0; tries < MAX_TRIES && slope > 0; tries++, length *= SHRINK) {
        cbl_add_multiple(s->x, s->direction, -length, n);
        s->value = s->evaluate(s->context, s->x, s->gradient);
        if (s->value <= before - ENOUGH * length * slope) {
            remember(s);
            return before - s->value;
        }
        memcpy(s->x, s->last_x, bytes);
    }
    memcpy(s->gradient, s->last_gradient, bytes);
    s->value = before;
    return 0;
}
