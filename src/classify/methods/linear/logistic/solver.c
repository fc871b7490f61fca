/* Bands are so alike that gradients would crawl. The penalty is the same in any rotation, so this solves in
 * the samples' principal components, where a scale for each weight evens out the curvature. */
#include "classify/methods/linear/logistic/solver.h"

#include <float.h>
#include <math.h>

#include "base/numbers.h"
#include "classify/features/sample_pca.h"
#include "linalg/lbfgs.h"
#include "linalg/linalg.h"

enum { BATCH = 256, CONVERGED_STEPS = 3, MIN_STEPS = 20 };
/* The second derivative of the cross-entropy in a score, p (1 - p), at a value that is typical near the
 * solution. */
static const double CURVATURE = 0.01;

struct cbl_logistic_solver {
    const cbl_job *job;
    const int *truth;
    size_t count, classes, terms; /* `terms` counts the components, and a 1 for the bias */
    cbl_pca basis;
    double variance, penalty;
    double *z;                       /* count x terms */
    double *errors, *batch_gradient; /* of a batch: classes x samples, and its gradient */
    double *scales;
    cbl_lbfgs lbfgs; /* for classes x terms */
};

/* Turns a sample's scores, which lie `stride` apart, into the gradient of its loss, and returns that loss. */
static double cross_entropy(double *scores, size_t stride, size_t classes, size_t truth)
{
    double highest = -DBL_MAX, total = 0;
    for (size_t k = 0; k < classes; k++) highest = CBL_MAX(highest, scores[k * stride]);
    const double behind = highest - scores[truth * stride];
    for (size_t k = 0; k < classes; k++) {
        const double exponent = scores[k * stride] - highest;
        total += scores[k * stride] = exponent > log(DBL_EPSILON) ? exp(exponent) : 0;
    }
    for (size_t k = 0; k < classes; k++) scores[k * stride] *= 1 / total;
    scores[truth * stride]--;
    return behind + log(total);
}

static double evaluate(void *context, const double *w, double *gradient)
{
    const cbl_logistic_solver *s = context;
    const size_t size = s->classes * s->terms;
    double loss = 0;
    for (size_t i = 0; i < size; i++) {
        gradient[i] = (i + 1) % s->terms ? s->penalty * w[i] : 0;
        loss += gradient[i] * w[i] / 2;
    }
    for (size_t first = 0; first < s->count; first += BATCH) {
        const int count = (int)CBL_MIN(BATCH, s->count - first), classes = (int)s->classes,
                  terms = (int)s->terms;
        const double *z = s->z + first * s->terms;
        cbl_matrix_product(s->job, s->errors, w, z, classes, terms, count, true);
        for (int i = 0; i < count; i++)
            loss += cross_entropy(s->errors + i, count, classes, s->truth[first + i]);
        cbl_matrix_product(s->job, s->batch_gradient, s->errors, z, classes, count, terms, false);
        for (size_t i = 0; i < size; i++) gradient[i] += s->batch_gradient[i];
    }
    return loss;
}

static cbl_status rotate_samples(const cbl_logistic_solver *s, cbl_pool *pool, const cbl_patches *patches,
                                 cbl_error *err)
{
    const size_t channels = patches->channels;
    double *centred = CBL_NEW(pool, double, BATCH, channels),
           *axes = CBL_NEW(pool, double, s->terms, channels);
    if (pool->failed) return cbl_out_of_memory(err);
    for (size_t i = 0; i < channels * channels; i++) axes[i] = s->basis.axes[i];
    for (size_t first = 0; first < s->count; first += BATCH) {
        const size_t count = CBL_MIN(BATCH, s->count - first);
        for (size_t i = 0; i < count; i++)
            for (size_t c = 0; c < channels; c++)
                centred[i * channels + c] = patches->items[first + i].corner[c] - s->basis.mean[c];
        cbl_matrix_product(s->job, s->z + first * s->terms, centred, axes, (int)count, (int)channels,
                           (int)s->terms, true);
    }
    for (size_t i = 0; i < s->count; i++) s->z[i * s->terms + channels] = 1;
    return CBL_OK;
}

cbl_status cbl_logistic_solver_new(cbl_logistic_solver **solver, cbl_pool *pool, const cbl_job *job,
                                   const cbl_samples *samples, cbl_error *err)
{
    const size_t count = samples->patches.count, classes = samples->class_count,
                 terms = samples->patches.channels + 1;
    const size_t doubles = (count + (2 * CBL_LBFGS_MEMORY + 7) * classes) * terms;
    CBL_TRY(cbl_require_memory(job, (double)(doubles * sizeof(double)), "logistic regression", err));
    cbl_logistic_solver *s = *solver = CBL_NEW(pool, cbl_logistic_solver, 1);
    if (!s) return cbl_out_of_memory(err);
    *s = (cbl_logistic_solver){.job = job,
                               .truth = samples->classes,
                               .count = count,
                               .classes = classes,
                               .terms = terms,
                               .z = CBL_NEW(pool, double, count, terms),
                               .errors = CBL_NEW(pool, double, classes, BATCH),
                               .batch_gradient = CBL_NEW(pool, double, classes, terms),
                               .scales = CBL_NEW(pool, double, classes, terms)};
    s->lbfgs = (cbl_lbfgs){.size = classes * terms, .evaluate = evaluate, .context = s, .scales = s->scales};
    CBL_TRY(cbl_lbfgs_start(&s->lbfgs, pool, err));
    CBL_TRY(cbl_pca_of_patches(&s->basis, pool, job, &samples->patches, err));
    for (size_t j = 0; j + 1 < terms; j++) s->variance += s->basis.variances[j];
    if (s->variance < FLT_MIN) s->variance = 1;
    return rotate_samples(s, pool, &samples->patches, err);
}

static void fill_layer(cbl_affine *layer, const cbl_logistic_solver *s)
{
    const size_t channels = s->terms - 1;
    for (size_t k = 0; k < s->classes; k++) {
        const double *w = s->lbfgs.x + k * s->terms;
        double bias = w[channels];
        cbl_matrix_product(s->job, s->batch_gradient, w, s->basis.axes, 1, (int)channels, (int)channels,
                           false);
        for (size_t c = 0; c < channels; c++) {
            layer->weights[k * channels + c] = (float)s->batch_gradient[c];
            bias -= s->batch_gradient[c] * s->basis.mean[c];
        }
        layer->bias[k] = (float)bias;
    }
}

cbl_status cbl_logistic_solve(cbl_affine *layer, cbl_logistic_solver *s, double lambda,
                              cbl_logistic_limits limits, const cbl_task *task, cbl_error *err)
{
    s->penalty = lambda * s->variance;
    const double curvature = CURVATURE * (double)s->count;
    for (size_t i = 0; i < s->lbfgs.size; i++)
        s->scales[i] =
            1 / ((i + 1) % s->terms ? curvature * s->basis.variances[i % s->terms] + s->penalty : curvature);
    cbl_lbfgs_restart(&s->lbfgs);
    for (int step = 0, small_steps = 0; step < limits.max_steps && small_steps < CONVERGED_STEPS; step++) {
        const double decrease = cbl_lbfgs_step(&s->lbfgs);
        small_steps = decrease > limits.tolerance * s->lbfgs.value ? 0 : small_steps + 1;
        CBL_TRY(cbl_task_report(task, (double)step / limits.max_steps, "", err));
        if (step >= MIN_STEPS && cbl_now() > limits.deadline) break;
    }
    fill_layer(layer, s);
    return CBL_OK;
}
