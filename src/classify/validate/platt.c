/* The fit uses Newton's method, with the targets of Platt ("Probabilistic outputs for support vector
 * machines", 1999). Those stop short of 0 and 1, so that a perfect record does not give certainty. The
 * curve has only two parameters, because a few dozen regions cannot determine more. */
#include "classify/validate/platt.h"

#include <math.h>

enum { NEWTON_STEPS = 50 };
/* The penalty on the slope, per standard deviation of the lead. It is a weak prior that keeps the system
 * solvable. */
static const double RIDGE = 0.1;

typedef struct {
    const cbl_outcome *outcomes;
    size_t count;
    double targets[2]; /* of the wrong and the right */
    double ridge;
} problem;

double cbl_platt_probability(cbl_platt_curve curve, float lead)
{
    return 1 / (1 + exp(-curve.intercept - curve.slope * lead));
}

/* One step, shortened so that it changes a typical logit by at most 1. */
static cbl_platt_curve newton_step(const problem *p, cbl_platt_curve at)
{
    double g[2] = {0, p->ridge * at.slope}, h[3] = {0, 0, p->ridge};
    for (const cbl_outcome *o = p->outcomes; o < p->outcomes + p->count; o++) {
        const double x = o->lead, y = cbl_platt_probability(at, o->lead), miss = y - p->targets[o->right];
        g[0] += miss;
        g[1] += miss * x;
        h[0] += y * (1 - y);
        h[1] += y * (1 - y) * x;
        h[2] += y * (1 - y) * x * x;
    }
    const double determinant = h[0] * h[2] - h[1] * h[1];
    const double a = (h[2] * g[0] - h[1] * g[1]) / determinant, b = (h[0] * g[1] - h[1] * g[0]) / determinant;
    const double change = fmax(1, sqrt(fabs(a * g[0] + b * g[1]) / h[0]));
    return (cbl_platt_curve){at.intercept - a / change, at.slope - b / change};
}

cbl_platt_curve cbl_platt_fit(const cbl_outcome *outcomes, size_t count)
{
    const double n = (double)count;
    double right = 0, sum = 0, squares = 0;
    for (const cbl_outcome *o = outcomes; o < outcomes + count; o++) {
        const double x = o->lead - outcomes->lead;
        right += o->right;
        sum += x;
        squares += x * x;
    }
    const double variance = (squares - sum * sum / n) / n;
    const problem p = {.outcomes = outcomes,
                       .count = count,
                       .targets = {1 / (n - right + 2), (right + 1) / (right + 2)},
                       .ridge = RIDGE * variance};
    const cbl_platt_curve flat = {log((right + 1) / (n - right + 1)), 0};
    if (!(variance > 0)) return flat;
    cbl_platt_curve fitted = flat;
    for (int step = 0; step < NEWTON_STEPS; step++) fitted = newton_step(&p, fitted);
    /* A greater lead never counts against a pixel. */
    return fitted.slope > 0 && isfinite(fitted.intercept + fitted.slope) ? fitted : flat;
}
