/* Initialising a ridge: learning its metric, which cbl_metric describes, and choosing its centres. */
#include <math.h>

#include "base/numbers.h"
#include "classify/methods/cascade/ridge.h"
#include "imaging/covariance.h"
#include "linalg/linalg.h"

enum { MAX_DIMS = 64, MAX_FLOOR = 5 };

typedef struct {
    const cbl_job *job;
    const cbl_samples *samples;
    const cbl_metric *metric;
    size_t inputs;
    double *mean, *weights; /* for each input */
    double *class_means, *class_sizes;
    double *within, *between; /* covariances of the weighted inputs; every class counts alike in the second */
    cbl_pool pool;
} scatter;

static const float *inputs_of(const scatter *s, size_t sample)
{
    return s->samples->patches.items[sample].corner + s->metric->first;
}

static void find_means_and_weights(const scatter *s)
{
    const size_t count = s->samples->patches.count;
    for (size_t i = 0; i < count; i++) {
        const int k = s->samples->classes[i];
        s->class_sizes[k]++;
        for (size_t c = 0; c < s->inputs; c++) {
            s->mean[c] += inputs_of(s, i)[c];
            s->class_means[k * s->inputs + c] += inputs_of(s, i)[c];
        }
    }
    for (size_t c = 0; c < s->inputs; c++) {
        s->mean[c] /= (double)count;
        for (int k = 0; k < s->samples->class_count; k++)
            s->class_means[k * s->inputs + c] /= fmax(1, s->class_sizes[k]);
    }
    for (size_t i = 0; i < count; i++)
        for (size_t c = 0; c < s->inputs; c++) s->weights[c] += pow(inputs_of(s, i)[c] - s->mean[c], 2);
    for (size_t c = 0; c < s->inputs; c++) {
        const double deviation = sqrt(s->weights[c] / (double)count);
        s->weights[c] = s->metric->weights ? s->metric->weights[c] : deviation > 1e-30 ? 1 / deviation : 0;
    }
}

static cbl_status measure_scatter(scatter *s, cbl_error *err)
{
    const size_t classes = s->samples->class_count;
    s->mean = CBL_NEW(&s->pool, double, s->inputs);
    s->weights = CBL_NEW(&s->pool, double, s->inputs);
    s->class_means = CBL_NEW(&s->pool, double, classes, s->inputs);
    s->class_sizes = CBL_NEW(&s->pool, double, classes);
    float *x = CBL_NEW(&s->pool, float, s->inputs);
    cbl_covariance within, between;
    CBL_TRY(cbl_covariance_start(&within, &s->pool, s->job, (int)s->inputs, NULL, err));
    CBL_TRY(cbl_covariance_start(&between, &s->pool, s->job, (int)s->inputs, NULL, err));
    find_means_and_weights(s);
    for (size_t i = 0; i < s->samples->patches.count; i++) {
        const double *own = s->class_means + s->samples->classes[i] * s->inputs;
        for (size_t c = 0; c < s->inputs; c++) x[c] = (float)((inputs_of(s, i)[c] - own[c]) * s->weights[c]);
        cbl_covariance_add(&within, x);
    }
    for (size_t k = 0; k < classes; k++) {
        for (size_t c = 0; c < s->inputs; c++)
            x[c] = (float)((s->class_means[k * s->inputs + c] - s->mean[c]) * s->weights[c]);
        if (s->class_sizes[k] > 0) cbl_covariance_add(&between, x);
    }
    cbl_covariance_finish(&within);
    cbl_covariance_finish(&between);
    s->within = within.matrix;
    s->between = between.matrix;
    return CBL_OK;
}

/* Turns `within` into the rows that shrink it, and `variances` into what is left along each. */
static cbl_status shrink_within(const scatter *s, double *variances, cbl_error *err)
{
    const size_t n = s->inputs;
    double mean = 0, spread = 0;
    for (size_t c = 0; c < n; c++) {
        mean += s->within[c * n + c] / (double)n;
        spread += s->between[c * n + c] / (double)n;
    }
    mean = fmax(mean, fmax(1e-6 * spread, 1e-30)); /* classes without noise have only rounding */
    /* With few samples the weak directions are poorly estimated, so the floor rises. */
    const double sample_floor = fmin(MAX_FLOOR, pow((double)n / (double)s->samples->patches.count, 3));
    const double floor = fmax(s->metric->floor, sample_floor);
    CBL_TRY(cbl_symmetric_eigen(s->job, s->within, (int)n, variances, err));
    for (size_t k = 0; k < n; k++) {
        const double factor = pow(fmax(0, variances[k]) / mean / floor + 1, -s->metric->power);
        for (size_t c = 0; c < n; c++) s->within[k * n + c] *= factor;
        variances[k] *= factor * factor;
    }
    return CBL_OK;
}

/* Fills dims x inputs `axes`, apart from their common scale. */
static cbl_status find_axes(float *axes, int dims, scatter *s, cbl_error *err)
{
    const int n = (int)s->inputs;
    double *variances = CBL_NEW(&s->pool, double, n), *product = CBL_NEW(&s->pool, double, n, n);
    if (s->pool.failed) return cbl_out_of_memory(err);
    CBL_TRY(shrink_within(s, variances, err));
    double *total = s->between;
    cbl_matrix_product(s->job, product, s->within, s->between, n, n, n, false);
    cbl_matrix_product(s->job, total, product, s->within, n, n, n, true);
    for (size_t k = 0; k < s->inputs; k++) total[k * n + k] += variances[k];
    CBL_TRY(cbl_symmetric_eigen(s->job, total, n, variances, err));
    cbl_matrix_product(s->job, product, total, s->within, dims, n, n, false);
    /* Few samples span few dimensions, and the others would be arbitrary. */
    for (size_t k = 0; k < (size_t)dims; k++) {
        if (!(variances[k] > 1e-10 * variances[0])) break;
        for (size_t c = 0; c < s->inputs; c++) axes[k * n + c] = (float)(product[k * n + c] * s->weights[c]);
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

static cbl_status initialise(cbl_ridge *ridge, cbl_pool *pool, scatter *s, size_t max_centres, cbl_error *err)
{
    cbl_samples chosen = *s->samples;
    if (chosen.patches.count > max_centres)
        CBL_TRY(cbl_samples_subsample(&chosen, &s->pool, s->samples, max_centres, s->job->seed, err));
    const size_t count = chosen.patches.count, dims = CBL_MIN(s->inputs, MAX_DIMS);
    float *offsets = CBL_NEW(pool, float, s->inputs), *axes = CBL_NEW(pool, float, dims, s->inputs);
    float *centres = CBL_NEW(pool, float, count, dims);
    *ridge = (cbl_ridge){.first = s->metric->first,
                         .inputs = (int)s->inputs,
                         .dims = (int)dims,
                         .count = (int)count,
                         .classes = chosen.class_count,
                         .offsets = offsets,
                         .axes = axes};
    float *scratch = CBL_NEW(&s->pool, float, cbl_ridge_scratch_size(ridge));
    if (pool->failed || !scratch) return cbl_out_of_memory(err);
    CBL_TRY(measure_scatter(s, err));
    CBL_TRY(find_axes(axes, ridge->dims, s, err));
    for (size_t c = 0; c < s->inputs; c++) offsets[c] = (float)s->mean[c];

    cbl_ridge unscaled = *ridge;
    CBL_TRY(cbl_ridge_pack(&unscaled, &s->pool, err));
    cbl_ridge_project(centres, &unscaled, chosen.patches.items, count, scratch);
    const double spread = mean_squared_distance(centres, count, dims);
    const float scale = spread > 1e-30 ? (float)(1 / sqrt(spread)) : 0;
    for (size_t i = 0; i < dims * s->inputs; i++) axes[i] *= scale;
    for (size_t i = 0; i < count * dims; i++) centres[i] *= scale;
    ridge->centres = centres;
    return cbl_ridge_pack(ridge, pool, err);
}

cbl_status cbl_ridge_init(cbl_ridge *ridge, cbl_pool *pool, const cbl_job *job, const cbl_samples *samples,
                          const cbl_metric *metric, size_t max_centres, cbl_error *err)
{
    scatter s = {.job = job, .samples = samples, .metric = metric, .inputs = metric->inputs};
    cbl_status status = initialise(ridge, pool, &s, max_centres, err);
    cbl_pool_free(&s.pool);
    return status;
}
