#include "linalg/lbfgs.h"

#include <string.h>

#include "base/numbers.h"
#include "linalg/vectors.h"

enum { MEMORY = CBL_LBFGS_MEMORY, MAX_TRIES = 30 };
/* Armijo's rule: a step must achieve this fraction of the decrease that the slope predicts, or else it
 * shrinks. */
static const double SUFFICIENT_DECREASE = 1e-4, SHRINK = 0.3;

cbl_status cbl_lbfgs_start(cbl_lbfgs *s, cbl_pool *pool, cbl_error *err)
{
    double **vectors[] = {&s->x, &s->gradient, &s->direction, &s->last_x, &s->last_gradient};
    for (int i = 0; i < CBL_COUNT(vectors); i++) *vectors[i] = CBL_NEW(pool, double, s->size);
    s->steps = CBL_NEW(pool, double, MEMORY, s->size);
    s->gradient_changes = CBL_NEW(pool, double, MEMORY, s->size);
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
    double *d = memcpy(s->direction, s->gradient, n * sizeof *d), alphas[MEMORY] = {0}, factor = 1;
    for (int age = s->count - 1; age >= oldest; age--) {
        const int i = age % MEMORY;
        alphas[i] = cbl_dot(s->steps + i * n, d, n) / s->curvatures[i];
        cbl_add_multiple(d, s->gradient_changes + i * n, -alphas[i], n);
    }
    if (s->count) {
        const int newest = (s->count - 1) % MEMORY;
        const double *change = s->gradient_changes + newest * n;
        double length = 0;
        for (size_t j = 0; j < n; j++) length += change[j] * change[j] * s->scales[j];
        factor = s->curvatures[newest] / length;
    }
    for (size_t j = 0; j < n; j++) d[j] *= factor * s->scales[j];
    for (int age = oldest; age < s->count; age++) {
        const int i = age % MEMORY;
        cbl_add_multiple(d, s->steps + i * n,
                         alphas[i] - cbl_dot(s->gradient_changes + i * n, d, n) / s->curvatures[i], n);
    }
}

static void store_correction(cbl_lbfgs *s)
{
    const size_t n = s->size, slot = s->count++ % MEMORY;
    double *step = s->steps + slot * n, *change = s->gradient_changes + slot * n;
    for (size_t j = 0; j < n; j++) {
        step[j] = s->x[j] - s->last_x[j];
        change[j] = s->gradient[j] - s->last_gradient[j];
    }
    s->curvatures[slot] = cbl_dot(step, change, n);
    if (!(s->curvatures[slot] > 0)) s->count = 0;
}

double cbl_lbfgs_step(cbl_lbfgs *s)
{
    const size_t n = s->size, bytes = n * sizeof(double);
    find_direction(s);
    const double slope = cbl_dot(s->gradient, s->direction, n), before = s->value;
    memcpy(s->last_x, s->x, bytes);
    memcpy(s->last_gradient, s->gradient, bytes);
    if (!(slope > 0)) return 0;
    double length = 1;
    for (int tries = 0; tries < MAX_TRIES; tries++, length *= SHRINK) {
        cbl_add_multiple(s->x, s->direction, -length, n);
        s->value = s->evaluate(s->context, s->x, s->gradient);
        if (s->value <= before - SUFFICIENT_DECREASE * length * slope) {
            store_correction(s);
            return before - s->value;
        }
        memcpy(s->x, s->last_x, bytes);
    }
    memcpy(s->gradient, s->last_gradient, bytes);
    s->value = before;
    return 0;
}
