/* Initialising a ridge: learning its metric, which cbl_metric describes, and choosing its centres. */
#include <math.h>

#include "base/numbers.h"
#include "classify/methods/cascade/ridge.h"
#include "linalg/linalg.h"

enum { MAX_FLOOR = 5 };

typedef struct {
    const cbl_job *job;
    const cbl_samples *samples;
    const cbl_metric *metric;
    cbl_scatter scatter;
    cbl_pool pool;
} fitter;

/* Turns `within` into the rows that shrink it, and `variances` into what is left along each. */
static cbl_status shrink_within(const fitter *s, double *variances, cbl_error *err)
{
    const size_t n = s->scatter.inputs;
    double mean = 0, spread = 0;
    for (size_t c = 0; c < n; c++) {
        mean += s->scatter.within[c * n + c] / (double)n;
        spread += s->scatter.between[c * n + c] / (double)n;
    }
    mean = fmax(mean, fmax(1e-6 * spread, 1e-30)); /* classes without noise have only rounding */
    /* With few samples the weak directions are poorly estimated, so the floor rises. */
    const double sample_floor = fmin(MAX_FLOOR, pow((double)n / (double)s->samples->patches.count, 3));
    const double floor = fmax(s->metric->floor, sample_floor);
    CBL_TRY(cbl_symmetric_eigen(s->job, s->scatter.within, (int)n, variances, err));
    for (size_t k = 0; k < n; k++) {
        const double factor = pow(fmax(0, variances[k]) / mean / floor + 1, -s->metric->power);
        for (size_t c = 0; c < n; c++) s->scatter.within[k * n + c] *= factor;
        variances[k] *= factor * factor;
    }
    return CBL_OK;
}

/* Fills dims x inputs `axes`, apart from their common scale. */
static cbl_status find_axes(float *axes, int dims, fitter *s, cbl_error *err)
{
    const int n = (int)s->scatter.inputs;
    double *variances = CBL_NEW(&s->pool, double, n), *product = CBL_NEW(&s->pool, double, n, n);
    if (s->pool.failed) return cbl_out_of_memory(err);
    CBL_TRY(shrink_within(s, variances, err));
    double *total = s->scatter.between;
    cbl_matrix_product(s->job, product, s->scatter.within, s->scatter.between, n, n, n, false);
    cbl_matrix_product(s->job, total, product, s->scatter.within, n, n, n, true);
    for (size_t k = 0; k < s->scatter.inputs; k++) total[k * n + k] += variances[k];
    CBL_TRY(cbl_symmetric_eigen(s->job, total, n, variances, err));
    cbl_matrix_product(s->job, product, total, s->scatter.within, dims, n, n, false);
    /* Few samples span few dimensions, and the others would be arbitrary. */
    for (size_t k = 0; k < (size_t)dims; k++) {
        if (!(variances[k] > 1e-10 * variances[0])) break;
        for (size_t c = 0; c < s->scatter.inputs; c++)
            axes[k * n + c] = (float)(product[k * n + c] * s->scatter.scales[c]);
    }
    return CBL_OK;
}

static double mean_squared_distance(const float *points, size_t count, size_t dims)
{
    double variance = 0;
    for (size_t d = 0; d < dims; d++) {
        double sum = 0, squares = 0;
        for (const float *x = points + d; x < points + count * dims; x += dims) {
            sum += *x;
            squares += (double)*x * *x;
        }
        variance += (squares - sum * sum / (double)count) / (double)count;
    }
    return 2 * variance;
}

static cbl_status initialise(cbl_ridge *ridge, cbl_pool *pool, fitter *s, size_t max_centres, cbl_error *err)
{
    CBL_TRY(cbl_scatter_measure(&s->scatter, &s->pool, s->job, s->samples, &s->metric->features, err));
    cbl_samples chosen = *s->samples;
    if (chosen.patches.count > max_centres)
        CBL_TRY(cbl_samples_subsample(&chosen, &s->pool, s->samples, max_centres, s->job->seed, err));
    const size_t count = chosen.patches.count, dims = CBL_MIN(s->scatter.inputs, (size_t)s->metric->dims);
    float *offsets = CBL_NEW(pool, float, s->scatter.inputs),
          *axes = CBL_NEW(pool, float, dims, s->scatter.inputs);
    float *centres = CBL_NEW(pool, float, count, dims);
    *ridge = (cbl_ridge){.first = s->metric->features.first,
                         .inputs = (int)s->scatter.inputs,
                         .dims = (int)dims,
                         .count = (int)count,
                         .classes = chosen.class_count,
                         .offsets = offsets,
                         .axes = axes};
    float *scratch = CBL_NEW(&s->pool, float, cbl_ridge_scratch_size(ridge));
    if (pool->failed || !scratch) return cbl_out_of_memory(err);
    CBL_TRY(find_axes(axes, ridge->dims, s, err));
    for (size_t c = 0; c < s->scatter.inputs; c++) offsets[c] = (float)s->scatter.mean[c];

    cbl_ridge unscaled = *ridge;
    CBL_TRY(cbl_ridge_pack(&unscaled, &s->pool, err));
    cbl_ridge_project(centres, &unscaled, chosen.patches.items, count, scratch);
    const double spread = mean_squared_distance(centres, count, dims);
    const float scale = spread > 1e-30 ? (float)(1 / sqrt(spread)) : 0;
    for (size_t i = 0; i < dims * s->scatter.inputs; i++) axes[i] *= scale;
    for (size_t i = 0; i < count * dims; i++) centres[i] *= scale;
    ridge->centres = centres;
    return cbl_ridge_pack(ridge, pool, err);
}

cbl_status cbl_ridge_init(cbl_ridge *ridge, cbl_pool *pool, const cbl_job *job, const cbl_samples *samples,
                          const cbl_metric *metric, size_t max_centres, cbl_error *err)
{
    fitter s = {.job = job, .samples = samples, .metric = metric};
    cbl_status status = initialise(ridge, pool, &s, max_centres, err);
    cbl_pool_free(&s.pool);
    return status;
}
