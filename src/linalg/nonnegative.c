/* The active-set method of Lawson and Hanson, "Solving least squares problems", 1974. */
#include "linalg/nonnegative.h"

#include <math.h>

#include "base/pool.h"
#include "linalg/cholesky.h"

/* The relative error allowed for rounding. It is added to the diagonal, and slopes below a thousand times it
 * are ignored. */
static const double rounding = 1e-12;

typedef struct {
    const double *a, *b;
    int stride, size;
    double *x, *factor, *trial;
    int *free, count; /* the unknowns that are not held at zero */
} problem;

/* The held unknown along which the objective falls fastest; -1 at the minimum. */
static int steepest(const problem *p)
{
    int best = -1;
    double max_slope = 0;
    for (int i = 0; i < p->size; i++) {
        double slope = p->b[i];
        for (int k = 0; k < p->count; k++) slope -= p->a[i * p->stride + p->free[k]] * p->x[p->free[k]];
        if (p->x[i] == 0 && slope > max_slope && slope > 1000 * rounding * fabs(p->b[i]))
            max_slope = slope, best = i;
    }
    return best;
}

/* Moves towards the free unknowns' minimum, and holds the first that reaches zero. True when one did. */
static bool advance(problem *p)
{
    for (int i = 0; i < p->count; i++) {
        for (int j = 0; j <= i; j++)
            p->factor[i * p->count + j] =
                p->a[p->free[i] * p->stride + p->free[j]] * (i == j ? 1 + rounding : 1);
        p->trial[i] = p->b[p->free[i]];
    }
    if (!cbl_cholesky(p->factor, p->count)) return false;
    cbl_cholesky_solve(p->factor, p->count, p->trial, 1);
    double step = 1;
    int blocking = -1;
    for (int i = 0; i < p->count; i++) {
        double x = p->x[p->free[i]];
        if (p->trial[i] < 0 && x / (x - p->trial[i]) < step) step = x / (x - p->trial[i]), blocking = i;
    }
    for (int i = 0; i < p->count; i++)
        p->x[p->free[i]] = fmax(0, p->x[p->free[i]] + step * (p->trial[i] - p->x[p->free[i]]));
    if (blocking < 0) return false;
    p->x[p->free[blocking]] = 0;
    p->free[blocking] = p->free[--p->count];
    return true;
}

static void solve(problem *p)
{
    const int max_rounds = 3 * p->size; /* Lawson and Hanson's limit */
    for (int round = 0; round < max_rounds; round++) {
        const int next = p->count < p->size ? steepest(p) : -1;
        if (next < 0) return;
        p->free[p->count++] = next;
        while (advance(p)) {
        }
        if (p->x[next] == 0) return; /* Only rounding made it look useful. */
    }
}

cbl_status cbl_solve_nonnegative(double *x, const double *a, int stride, const double *b, int size,
                                 cbl_error *err)
{
    cbl_pool pool = {0};
    problem p = {.a = a,
                 .b = b,
                 .stride = stride,
                 .size = size,
                 .x = x,
                 .factor = CBL_NEW(&pool, double, size, size),
                 .trial = CBL_NEW(&pool, double, size),
                 .free = CBL_NEW(&pool, int, size)};
    const bool failed = pool.failed;
    for (int i = 0; i < size; i++) x[i] = 0;
    if (!failed) solve(&p);
    cbl_pool_free(&pool);
    return failed ? cbl_out_of_memory(err) : CBL_OK;
}
