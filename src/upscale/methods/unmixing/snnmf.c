/* SNNMF: sparse non-negative matrix factorisation. Z = S A, with a few endmembers A >= 0, which AVMAX starts,
 * and sparse abundances S >= 0. With P = X A+ and Q = A R', two steps alternate, each solved by ADMM:
 *
 *     S = argmin |P - Dn S|^2 / 2 + |Y - S Q|^2 / 2 + lambda |S|_1,
 *     A = argmin |X - (Dn S) A|^2 + |Y - S A R'|^2.
 *
 * Back-projection ends it.
 *
 * Source: Wycoff, Chan, Jia, Ma and Ma, ICASSP 2013, with the constants of the authors' code.
 * Our choices: the article knows R and takes Dn as a box, and we use the estimates of both; the S step runs a
 * fixed count, by which its growing penalty has all but stopped it. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "linalg/linalg.h"
#include "upscale/guide/placement.h"
#include "upscale/methods/unmixing/algebra.h"
#include "upscale/methods/unmixing/endmembers.h"
#include "upscale/methods/unmixing/projection.h"

enum { MAX_ENDMEMBERS = 32, MAX_GUIDE_BANDS = CBL_MAX_GUIDE_BANDS, MAX_SPECTRAL_STEPS = 1500 };
static const double penalty_growth = 1.01, tolerance = 1e-5, converged = 1e-4;

typedef struct {
    int endmembers, outer, iterations;
    double sparsity;
} options;

static const cbl_option option_table[] = {
    {CBL_FIELD(options, endmembers, INT), .initial = "10", .min = 1, .max = MAX_ENDMEMBERS,
     .help = "spectra that are mixed"},
    {CBL_FIELD(options, sparsity, REAL), .initial = "1e-3", .min = 0, .max = 1,
     .help = "the weight of |S|_1"},
    {CBL_FIELD(options, outer, INT), .initial = "5", .min = 1, .max = 100,
     .help = "rounds of the two steps, at most"},
    {CBL_FIELD(options, iterations, INT), .initial = "200", .min = 1, .max = 10000,
     .help = "of ADMM, in each step for the abundances"},
    {0},
};

typedef struct {
    cbl_fusion *f;
    int count;
    double *a;
    /* ADMM's copies of S: sparse, non-negative and fitting the data; and the multipliers that tie the second
     * to the others. */
    cbl_tile sparse, positive, fitting, to_sparse, to_fitting;
    cbl_tile rotated, small; /* in the eigenvectors of Q Q' */
    cbl_proximal proximal;
    double *scratch[4]; /* like `a` */
} solver;

/* ---- Abundances ---- */

/* Updates the multipliers, which belong to the last penalty, and two copies. Leaves mu positive + to_fitting
 * in `fitting`. */
static void shrink(const solver *s, float last_mu, float mu, float lambda)
{
    float *sparse = s->sparse.values, *x = s->positive.values, *y = s->fitting.values;
    float *h1 = s->to_sparse.values, *h2 = s->to_fitting.values;
    const size_t count = cbl_value_count(&s->sparse);
    const float step = 1 / mu;
#pragma omp parallel for simd num_threads(s->f->job->threads) schedule(static)
    for (size_t i = 0; i < count; i++) {
        h1[i] += last_mu * (x[i] - sparse[i]);
        h2[i] += last_mu * (x[i] - y[i]);
        float wanted = x[i] + h1[i] * step;
        sparse[i] = wanted - cbl_limit(wanted, lambda * step);
        float mean = (sparse[i] + y[i] - (h1[i] + h2[i]) * step) / 2;
        x[i] = mean > 0 ? mean : 0;
        y[i] = mu * x[i] + h2[i];
    }
}

/* `small` becomes P in the basis `axes`. */
static cbl_status unmix_cube(solver *s, const double *axes, cbl_error *err)
{
    const cbl_fusion *f = s->f;
    double gram[MAX_ENDMEMBERS * MAX_ENDMEMBERS];
    cbl_matrix_product(f->job, gram, s->a, s->a, s->count, f->x.bands, s->count, true);
    memcpy(s->scratch[0], s->a, (size_t)s->count * f->x.bands * sizeof *s->a);
    CBL_TRY(cbl_solve_shifted(gram, s->count, 0, s->scratch[0], f->x.bands, err));
    cbl_matrix_product(f->job, s->scratch[1], axes, s->scratch[0], s->count, s->count, f->x.bands, false);
    return cbl_times(f->job, &s->small, &f->x, s->scratch[1], CBL_TRANSPOSED, err);
}

/* In the eigenvectors of Q Q', the fit to the data splits into one proximal step for each. */
static cbl_status find_abundances(solver *s, int round, cbl_error *err)
{
    const cbl_fusion *f = s->f;
    const options *o = f->options;
    const int count = s->count, guide_bands = f->y.bands, block = f->blur.down * f->blur.down;
    double q[MAX_ENDMEMBERS * MAX_GUIDE_BANDS], axes[MAX_ENDMEMBERS * MAX_ENDMEMBERS], values[MAX_ENDMEMBERS],
        weights[MAX_ENDMEMBERS] = {0};
    double into[MAX_ENDMEMBERS * MAX_ENDMEMBERS], from_guide[MAX_ENDMEMBERS * MAX_GUIDE_BANDS];
    cbl_matrix_product(f->job, q, s->a, f->response, count, f->x.bands, guide_bands, true);
    cbl_matrix_product(f->job, axes, q, q, count, guide_bands, count, true);
    CBL_TRY(cbl_symmetric_eigen(f->job, axes, count, values, err));
    CBL_TRY(unmix_cube(s, axes, err));
    memset(s->to_sparse.values, 0, cbl_value_count(&s->sparse) * sizeof(float));
    memset(s->to_fitting.values, 0, cbl_value_count(&s->sparse) * sizeof(float));
    double mu = 1, last_mu = 0;
    for (int i = 0; i < o->iterations; i++) {
        CBL_TRY(cbl_task_report(&f->task, (round + (double)i / o->iterations) / o->outer, "", err));
        shrink(s, (float)last_mu, (float)mu, (float)(o->sparsity * block / (1 + block)));
        for (int k = 0; k < count; k++) weights[k] = values[k] + mu;
        for (int j = 0; j < count * count; j++) into[j] = axes[j] / weights[j / count];
        cbl_matrix_product(f->job, from_guide, into, q, count, count, guide_bands, false);
        CBL_TRY(cbl_times(f->job, &s->rotated, &s->fitting, into, CBL_TRANSPOSED, err));
        CBL_TRY(cbl_times(f->job, &s->rotated, &f->y, from_guide, CBL_TRANSPOSED | CBL_ADDED, err));
        CBL_TRY(cbl_proximal_step(&s->proximal, &s->rotated, &s->small, weights, err));
        CBL_TRY(cbl_times(f->job, &s->fitting, &s->rotated, axes, CBL_PLAIN, err));
        last_mu = mu;
        mu = fmin(mu * penalty_growth, 1e5);
    }
    return CBL_OK;
}

/* ---- Endmembers ---- */

/* The normal equations are (Sl'Sl + mu / 2) A + S'S A R'R = T, where Sl = Dn S. */
typedef struct {
    double small_gram[MAX_ENDMEMBERS * MAX_ENDMEMBERS], fine_gram[MAX_ENDMEMBERS * MAX_ENDMEMBERS];
    double *target;                        /* T without ADMM's terms */
    double *axes, values[MAX_GUIDE_BANDS]; /* the eigenvectors of R'R that count, in rows */
} normal_equations;

static cbl_status set_up(normal_equations *n, solver *s, cbl_error *err)
{
    const cbl_fusion *f = s->f;
    const int bands = f->x.bands, guide_bands = f->y.bands;
    double with_guide[MAX_ENDMEMBERS * MAX_GUIDE_BANDS], gram[MAX_GUIDE_BANDS * MAX_GUIDE_BANDS];
    CBL_TRY(cbl_resample(f->job, &f->blur, &s->sparse, &s->small, err));
    CBL_TRY(cbl_cross(n->small_gram, &s->small, &s->small, err));
    CBL_TRY(cbl_cross(n->fine_gram, &s->sparse, &s->sparse, err));
    CBL_TRY(cbl_cross(n->target, &s->small, &f->x, err));
    CBL_TRY(cbl_cross(with_guide, &s->sparse, &f->y, err));
    cbl_matrix_product(f->job, s->scratch[0], with_guide, f->response, s->count, guide_bands, bands, false);
    for (int i = 0; i < s->count * bands; i++) n->target[i] += s->scratch[0][i];
    cbl_matrix_product(f->job, gram, f->response, f->response, guide_bands, bands, guide_bands, true);
    CBL_TRY(cbl_symmetric_eigen(f->job, gram, guide_bands, n->values, err));
    cbl_matrix_product(f->job, n->axes, gram, f->response, guide_bands, guide_bands, bands, false);
    for (int i = 0; i < guide_bands * bands; i++)
        n->axes[i] *= n->values[i / bands] > 1e-12 * n->values[0] ? 1 / sqrt(n->values[i / bands]) : 0;
    return CBL_OK;
}

/* Replaces T by A. Only along the eigenvectors does the second term act. */
static cbl_status solve_normal(double *t, const normal_equations *n, const solver *s, double shift,
                               cbl_error *err)
{
    const int count = s->count, bands = s->f->x.bands, guide_bands = s->f->y.bands;
    double along[MAX_GUIDE_BANDS * MAX_ENDMEMBERS], matrix[MAX_ENDMEMBERS * MAX_ENDMEMBERS];
    cbl_matrix_product(s->f->job, along, n->axes, t, guide_bands, bands, count, true);
    CBL_TRY(cbl_solve_shifted(n->small_gram, count, shift, t, bands, err));
    for (int g = 0; g < guide_bands; g++) {
        double *wanted = along + g * count;
        for (int i = 0; i < count * count; i++) matrix[i] = n->small_gram[i] + n->values[g] * n->fine_gram[i];
        CBL_TRY(cbl_solve_shifted(matrix, count, shift, wanted, 1, err));
        for (int k = 0; k < count; k++) {
            for (int b = 0; b < bands; b++) wanted[k] -= t[k * bands + b] * n->axes[g * bands + b];
            for (int b = 0; b < bands; b++) t[k * bands + b] += wanted[k] * n->axes[g * bands + b];
        }
    }
    return CBL_OK;
}

static cbl_status find_endmembers(solver *s, cbl_error *err)
{
    const int size = s->count * s->f->x.bands;
    normal_equations n = {.target = s->scratch[2], .axes = s->scratch[3]};
    CBL_TRY(set_up(&n, s, err));
    double *unbounded = s->scratch[0], *multiplier = memset(s->scratch[1], 0, size * sizeof(double));
    double mu = 100, change = INFINITY;
    for (int step = 0; step < MAX_SPECTRAL_STEPS && change > tolerance; step++) {
        for (int i = 0; i < size; i++) unbounded[i] = n.target[i] + (mu * s->a[i] + multiplier[i]) / 2;
        CBL_TRY(solve_normal(unbounded, &n, s, mu / 2, err));
        change = 0;
        for (int i = 0; i < size; i++) {
            double bounded = fmax(unbounded[i] - multiplier[i] / mu, 0);
            change = fmax(change, fmax(fabs(bounded - s->a[i]), fabs(bounded - unbounded[i])));
            multiplier[i] += mu * (bounded - unbounded[i]);
            s->a[i] = bounded;
        }
        mu = fmin(mu * penalty_growth, 1e7);
    }
    return CBL_OK;
}

/* ---- Both ---- */

/* Adds |data - abundances M|^2. */
static cbl_status add_error(double *sum, const cbl_fusion *f, const cbl_tile *data,
                            const cbl_tile *abundances, const double *matrix, cbl_error *err)
{
    cbl_pool pool = {0};
    cbl_tile model;
    cbl_status status = cbl_tile_alloc(&model, &pool, data->window, data->bands, err);
    if (!status) status = cbl_times(f->job, &model, abundances, matrix, CBL_PLAIN, err);
    if (!status) {
        for (size_t i = 0; i < cbl_value_count(data); i++) *sum += pow(data->values[i] - model.values[i], 2);
    }
    cbl_pool_free(&pool);
    return status;
}

static cbl_status solve(cbl_fusion *f, cbl_error *err)
{
    const options *o = f->options;
    solver s = {f, .count = CBL_MIN(o->endmembers, f->x.bands)};
    const size_t size = (size_t)CBL_MAX(s.count, f->y.bands) * f->x.bands;
    s.a = CBL_NEW(&f->pool, double, size);
    for (int i = 0; i < CBL_COUNT(s.scratch); i++) s.scratch[i] = CBL_NEW(&f->pool, double, size);
    if (f->pool.failed) return cbl_out_of_memory(err);
    cbl_tile *fine[] = {&s.sparse, &s.positive, &s.fitting, &s.to_sparse, &s.to_fitting, &s.rotated};
    for (int i = 0; i < CBL_COUNT(fine); i++)
        CBL_TRY(cbl_tile_alloc(fine[i], &f->pool, f->y.window, s.count, err));
    CBL_TRY(cbl_tile_alloc(&s.small, &f->pool, f->x.window, s.count, err));
    CBL_TRY(cbl_proximal_start(&s.proximal, f, s.count, err));
    CBL_TRY(cbl_avmax(s.a, f, s.count, err));

    double last = INFINITY;
    for (int round = 0; round < o->outer; round++) {
        double objective = 0, q[MAX_ENDMEMBERS * MAX_GUIDE_BANDS];
        CBL_TRY(find_abundances(&s, round, err));
        CBL_TRY(find_endmembers(&s, err));
        cbl_matrix_product(f->job, q, s.a, f->response, s.count, f->x.bands, f->y.bands, true);
        CBL_TRY(add_error(&objective, f, &f->x, &s.small, s.a, err));
        CBL_TRY(add_error(&objective, f, &f->y, &s.sparse, q, err));
        if (fabs(last - objective) <= converged * objective) break;
        last = objective;
    }
    CBL_TRY(cbl_times(f->job, &f->z, &s.sparse, s.a, CBL_PLAIN, err));
    return cbl_back_project(f, err);
}

static cbl_status open_method(cbl_upscale_context *ctx, cbl_error *err)
{
    const options *o = ctx->config->options;
    return cbl_fusion_open(ctx, solve, 6 * o->endmembers + 2, 7 * o->endmembers + ctx->info->bands + 4, 0,
                           err);
}

const cbl_upscale_method cbl_method_snnmf = {
    .name = "snnmf",
    .summary = "explains the cube and the guide as sparse mixtures of a few spectra",
    .source = "Wycoff, Chan, Jia, Ma and Ma, A non-negative sparse promoting algorithm for high resolution "
              "hyperspectral imaging, ICASSP 2013",
    .run_options = option_table,
    .run_options_size = sizeof(options),
    .open = open_method,
    CBL_FUSION_IN_MEMORY,
};
