/* Solving for the weights A of a ridge. They minimise the sum over samples of w |y - scores|^2, plus lambda
 * A' K A, where K is the kernel among the centres. Where every sample is a centre, (K + lambda / w) A = Y.
 * Otherwise, with F the kernel between samples and centres, (F' w F + lambda K) A = F' w Y: the Nystrom
 * method, whose time is linear in the samples and whose memory does not depend on them. */
#include <math.h>
#include <omp.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "classify/methods/cascade/ridge.h"
#include "kernels/kernels.h"
#include "linalg/linalg.h"

enum { CHUNK = 2 * CBL_ROW_BLOCK, BATCH = 8 * CHUNK, ATTEMPTS = 12 };
/* Added to K's diagonal, since centres may coincide. */
static const double JITTER = 1e-4;
/* A class with less than this share of the mean class's labels is weighted up, so that it is not drowned. */
static const double RARE = 0.02;
/* The limit on the ratio that `balance` is the exponent of. A higher one would lift the noise in a rare
 * class's scores above the scores of other classes. */
static const double MAX_IMBALANCE = 300;

typedef struct {
    const cbl_job *job;
    const cbl_samples *samples;
    const cbl_ridge *ridge;
    float *class_sizes, *class_weights;
    float *kernel, *weights; /* K, and the result */
    cbl_pool pool;
} problem;

static void weigh_classes(const problem *p)
{
    const cbl_samples *s = p->samples;
    for (size_t i = 0; i < s->patches.count; i++) p->class_sizes[s->classes[i]]++;
    const double rare = RARE * (double)s->patches.count / s->class_count;
    for (int k = 0; k < s->class_count; k++)
        p->class_weights[k] = (float)fmax(1, rare / fmax(1, p->class_sizes[k]));
}

static void balance_scores(const problem *p)
{
    const cbl_ridge *r = p->ridge;
    const double mean = (double)p->samples->patches.count / r->classes;
    for (size_t k = 0; k < (size_t)r->classes; k++) {
        const float factor = (float)pow(fmin(MAX_IMBALANCE, mean / fmax(1, p->class_sizes[k])), r->balance);
        for (int c = 0; c < r->count; c++) p->weights[k * r->count + c] *= factor;
    }
}

static void fill_kernel(const problem *p)
{
    const cbl_ridge *r = p->ridge;
#pragma omp parallel for num_threads(p->job->threads)
    for (int first = 0; first < r->count; first += CHUNK)
        cbl_ridge_kernel(p->kernel + (size_t)first * r->count, r, r->centres + (size_t)first * r->dims,
                         CBL_MIN(CHUNK, r->count - first));
}

static bool solve_exactly(const problem *p, double lambda)
{
    const size_t n = p->ridge->count;
    const int *classes = p->samples->classes;
    fill_kernel(p);
    for (size_t i = 0; i < n; i++) {
        p->kernel[i * n + i] = (float)(1 + lambda / p->class_weights[classes[i]]);
        for (int k = 0; k < p->ridge->classes; k++) p->weights[k * n + i] = (float)(k == classes[i]);
    }
    return cbl_solve_positive_floats(p->job, p->kernel, (int)n, p->weights, p->ridge->classes);
}

/* The sums F' w F and Y' w F, and buffers for the batch of samples that is being added to them. */
typedef struct {
    double *gram, *rhs;
    cbl_patch patches[BATCH];
    int classes[BATCH];
    float *z, *kernel, *scratch;
    double *rows;
} sums;

static void add_batch(const problem *p, const sums *s, int count)
{
    const cbl_ridge *r = p->ridge;
    const size_t m = r->count;
#pragma omp parallel for num_threads(p->job->threads)
    for (int first = 0; first < count; first += CHUNK) {
        const int rows = CBL_MIN(CHUNK, count - first);
        float *z = s->z + (size_t)first * r->dims;
        cbl_ridge_project(z, r, s->patches + first, rows,
                          s->scratch + omp_get_thread_num() * cbl_ridge_scratch_size(r));
        cbl_ridge_kernel(s->kernel + first * m, r, z, rows);
    }
    for (int i = 0; i < count; i++) {
        const double root = sqrtf(p->class_weights[s->classes[i]]);
        double *row = s->rows + i * m, *class_rhs = s->rhs + s->classes[i] * m;
        for (size_t c = 0; c < m; c++) {
            row[c] = root * s->kernel[i * m + c];
            class_rhs[c] += root * row[c];
        }
    }
    cbl_add_gram(p->job, s->gram, s->rows, count, r->count);
}

/* Each batch is spread over all the samples, so that any number of batches is a fair share. */
static cbl_status add_samples(const problem *p, sums *s, double deadline, size_t *used, cbl_error *err)
{
    const size_t total = p->samples->patches.count, batches = cbl_divide_up(total, BATCH);
    const cbl_task task = cbl_task_start(p->job, "fitting", 0);
    *used = 0;
    for (size_t batch = 0; batch < batches; batch++) {
        if (*used >= (size_t)p->ridge->count && cbl_now() >= deadline) break;
        int count = 0;
        for (size_t i = batch; i < total; i += batches, count++) {
            s->patches[count] = p->samples->patches.items[i];
            s->classes[count] = p->samples->classes[i];
        }
        add_batch(p, s, count);
        *used += count;
        CBL_TRY(cbl_task_report(&task, (double)*used / (double)total, "", err));
    }
    return CBL_OK;
}

static cbl_status unsolvable(cbl_error *err)
{
    return cbl_fail(
        err, CBL_ERR_INPUT,
        "the labelled pixels cannot be fitted; check the cube for absurd values, and give them to --nodata");
}

static cbl_status solve_by_nystrom(problem *p, double lambda, double deadline, size_t *used, cbl_error *err)
{
    const cbl_ridge *r = p->ridge;
    const size_t m = r->count;
    sums s = {.gram = CBL_NEW(&p->pool, double, m, m),
              .rhs = CBL_NEW(&p->pool, double, m, r->classes),
              .z = CBL_NEW(&p->pool, float, BATCH, r->dims),
              .kernel = CBL_NEW(&p->pool, float, BATCH, m),
              .scratch = CBL_NEW(&p->pool, float, p->job->threads, cbl_ridge_scratch_size(r)),
              .rows = CBL_NEW(&p->pool, double, BATCH, m)};
    if (p->pool.failed) return cbl_out_of_memory(err);
    CBL_TRY(add_samples(p, &s, deadline, used, err));
    fill_kernel(p);
    double *matrix = CBL_NEW(&p->pool, double, m, m);
    if (!matrix) return cbl_out_of_memory(err);
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        for (size_t i = 0; i < m * m; i++) matrix[i] = s.gram[i] + lambda * p->kernel[i];
        for (size_t i = 0; i < m; i++) matrix[i * m + i] += lambda * JITTER * pow(10, attempt);
        if (!cbl_solve_positive(p->job, matrix, r->count, s.rhs, r->classes)) continue;
        for (size_t i = 0; i < m * r->classes; i++) p->weights[i] = (float)s.rhs[i];
        return CBL_OK;
    }
    return unsolvable(err);
}

static cbl_status solve(problem *p, double lambda, double deadline, size_t *used, cbl_error *err)
{
    const size_t m = p->ridge->count;
    p->class_sizes = CBL_NEW(&p->pool, float, p->ridge->classes);
    p->class_weights = CBL_NEW(&p->pool, float, p->ridge->classes);
    p->kernel = CBL_NEW(&p->pool, float, m, m);
    if (p->pool.failed || !p->weights) return cbl_out_of_memory(err);
    weigh_classes(p);
    *used = p->samples->patches.count;
    if (m < *used) return solve_by_nystrom(p, lambda, deadline, used, err);
    /* Rounding in K can outweigh a small lambda. */
    for (int attempt = 0; attempt < ATTEMPTS; attempt++)
        if (solve_exactly(p, lambda * pow(4, attempt))) return CBL_OK;
    return unsolvable(err);
}

cbl_status cbl_ridge_solve(cbl_ridge *ridge, cbl_pool *pool, const cbl_job *job, const cbl_samples *samples,
                           double lambda, double deadline, size_t *used, cbl_error *err)
{
    problem p = {.job = job,
                 .samples = samples,
                 .ridge = ridge,
                 .weights = CBL_NEW(pool, float, ridge->classes, ridge->count)};
    cbl_status status = solve(&p, lambda, deadline, used, err);
    if (!status) balance_scores(&p);
    cbl_pool_free(&p.pool);
    ridge->weights = p.weights;
    ridge->packed_weights = NULL;
    return status ? status : cbl_ridge_pack(ridge, pool, err);
}
