/* NSSR: non-negative structured sparse representation. Z = A D, with a dictionary D that is learned from the
 * cube (dictionary.h), and codes A >= 0 that minimise
 *
 *     |Y - A D R'|^2 + |X - Dn(A D)|^2 + eta1 |A D - U|^2 + eta2 |A|_1.
 *
 * U is the non-local mean of the last estimate, over pixels that look alike in the guide (nonlocal.h).
 * ADMM splits off Z = A D, with the multiplier V1, and S = A, with V2. Back-projection ends it.
 *
 * Source: Dong, Fu, Shi, Cao, Wu, Li and Li, IEEE Trans. Image Processing 25(5), 2016, with the constants
 * that the authors' code has for a Gaussian blur. Our choices: the article knows R and Dn, and we use the
 * estimates of both; the step for Z is solved on the small grid; the dictionary sees at most 4096 pixels. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "linalg/linalg.h"
#include "upscale/methods/unmixing/algebra.h"
#include "upscale/methods/unmixing/dictionary.h"
#include "upscale/methods/unmixing/nonlocal.h"
#include "upscale/methods/unmixing/projection.h"

static const double penalty_growth = 1.1;
static const double learned_at = 0.3, matched_at = 0.5; /* shares of the time */

typedef struct {
    int atoms, iterations;
    double eta1, eta2, mu;
} options;

static const cbl_option option_table[] = {
    {CBL_FIELD(options, atoms, INT), .initial = "80", .min = 1, .max = 512,
     .help = "spectra in the dictionary"},
    {CBL_FIELD(options, eta1, REAL), .initial = "0.015", .min = 0, .max = 100,
     .help = "the weight of the non-local term"},
    {CBL_FIELD(options, eta2, REAL), .initial = "6e-5", .min = 0, .max = 1, .help = "the weight of |A|_1"},
    {CBL_FIELD(options, mu, REAL), .initial = "2e-4", .min = 1e-6, .max = 1, .help = "ADMM's first penalty"},
    {CBL_FIELD(options, iterations, INT), .initial = "26", .min = 1, .max = 200, .help = "of ADMM"},
    {0},
};

typedef struct {
    cbl_fusion *f;
    int count;
    double *atoms, *guide_atoms; /* D and D R' */
    double *matrix, *atom_gram, *inverse, *from_spectra, *from_guide, *weights;
    cbl_tile codes, pull, v2; /* A, and mu S + V2 / 2 */
    cbl_tile model, v1;       /* U and then A D */
    cbl_nonlocal matches;
    cbl_proximal proximal;
} solver;

/* With Q = D R',
 * A = (Y Q' + (eta1 U + mu Z - V1 / 2) D' + mu S + V2 / 2) (Q Q' + (eta1 + mu) D D' + mu)^-1. */
static cbl_status find_codes(solver *s, double mu, cbl_error *err)
{
    const cbl_fusion *f = s->f;
    const options *o = f->options;
    const int count = s->count;
    cbl_matrix_product(f->job, s->matrix, s->guide_atoms, s->guide_atoms, count, f->y.bands, count, true);
    for (int i = 0; i < count * count; i++) {
        s->matrix[i] += (o->eta1 + mu) * s->atom_gram[i];
        s->inverse[i] = i % (count + 1) == 0;
    }
    CBL_TRY(cbl_solve_shifted(s->matrix, count, mu, s->inverse, count, err));
    cbl_matrix_product(f->job, s->from_spectra, s->inverse, s->atoms, count, count, f->x.bands, false);
    cbl_matrix_product(f->job, s->from_guide, s->inverse, s->guide_atoms, count, count, f->y.bands, false);

    cbl_nonlocal_average(&s->matches, f->job, &f->z, &s->model);
    const size_t values = cbl_value_count(&f->z);
#pragma omp parallel for simd num_threads(f->job->threads) schedule(static)
    for (size_t i = 0; i < values; i++)
        s->model.values[i] =
            (float)o->eta1 * s->model.values[i] + (float)mu * f->z.values[i] - s->v1.values[i] / 2;
    CBL_TRY(cbl_times(f->job, &s->codes, &s->pull, s->inverse, CBL_PLAIN, err));
    CBL_TRY(cbl_times(f->job, &s->codes, &s->model, s->from_spectra, CBL_TRANSPOSED | CBL_ADDED, err));
    return cbl_times(f->job, &s->codes, &f->y, s->from_guide, CBL_TRANSPOSED | CBL_ADDED, err);
}

static cbl_status fit_cube(solver *s, double mu, cbl_error *err)
{
    cbl_fusion *f = s->f;
    for (int b = 0; b < f->x.bands; b++) s->weights[b] = mu;
    CBL_TRY(cbl_times(f->job, &s->model, &s->codes, s->atoms, CBL_PLAIN, err));
    cbl_add_scaled(f->job, &f->z, &s->model, 0.5 / mu, &s->v1);
    CBL_TRY(cbl_proximal_step(&s->proximal, &f->z, &f->x, s->weights, err));
    cbl_add_scaled(f->job, &s->model, &s->model, -1, &f->z);
    cbl_add_scaled(f->job, &s->v1, &s->v1, mu, &s->model);
    return CBL_OK;
}

static void shrink(const solver *s, float mu, float eta2)
{
    const size_t values = cbl_value_count(&s->codes);
    float *v2 = s->v2.values;
#pragma omp parallel for simd num_threads(s->f->job->threads) schedule(static)
    for (size_t i = 0; i < values; i++) {
        float code = s->codes.values[i], shrunk = code - (v2[i] + eta2) / (2 * mu),
              sparse = shrunk > 0 ? shrunk : 0;
        v2[i] += mu * (sparse - code);
        s->pull.values[i] = mu * (float)penalty_growth * sparse + v2[i] / 2;
    }
}

static cbl_status allocate(solver *s, cbl_error *err)
{
    cbl_fusion *f = s->f;
    const size_t size = (size_t)s->count * CBL_MAX(CBL_MAX(s->count, f->x.bands), f->y.bands);
    double **matrices[] = {&s->atoms,   &s->guide_atoms,  &s->matrix,     &s->atom_gram,
                           &s->inverse, &s->from_spectra, &s->from_guide, &s->weights};
    for (int i = 0; i < CBL_COUNT(matrices); i++) *matrices[i] = CBL_NEW(&f->pool, double, size);
    if (f->pool.failed) return cbl_out_of_memory(err);
    cbl_tile *tiles[] = {&s->codes, &s->pull, &s->v2, &s->model, &s->v1};
    for (int i = 0; i < CBL_COUNT(tiles); i++)
        CBL_TRY(cbl_tile_alloc(tiles[i], &f->pool, f->y.window, i < 3 ? s->count : f->x.bands, err));
    return cbl_proximal_start(&s->proximal, f, f->x.bands, err);
}

static cbl_status solve(cbl_fusion *f, cbl_error *err)
{
    const options *o = f->options;
    solver s = {f, .count = (int)CBL_MIN((size_t)o->atoms, cbl_window_pixels(f->x.window))};
    CBL_TRY(allocate(&s, err));
    CBL_TRY(cbl_learn_dictionary(s.atoms, f, s.count, learned_at, err));
    CBL_TRY(cbl_nonlocal_find(&s.matches, f, learned_at, matched_at, err));
    cbl_matrix_product(f->job, s.guide_atoms, s.atoms, f->response, s.count, f->x.bands, f->y.bands, true);
    cbl_matrix_product(f->job, s.atom_gram, s.atoms, s.atoms, s.count, f->x.bands, s.count, true);
    for (int i = 0; i < o->iterations; i++) {
        const double mu = o->mu * pow(penalty_growth, i);
        CBL_TRY(cbl_task_report(&f->task, matched_at + (1 - matched_at) * i / o->iterations, "", err));
        CBL_TRY(find_codes(&s, mu, err));
        CBL_TRY(fit_cube(&s, mu, err));
        shrink(&s, (float)mu, (float)o->eta2);
    }
    return cbl_back_project(f, err);
}

static cbl_status open_method(cbl_upscale_context *ctx, cbl_error *err)
{
    const options *o = ctx->config->options;
    const int bands = ctx->info->bands;
    double learning = (5.0 * o->atoms + bands) * CBL_MAX_DICTIONARY_PIXELS * sizeof(float);
    double matrices = 12.0 * o->atoms * CBL_MAX(o->atoms, bands) * sizeof(double);
    return cbl_fusion_open(ctx, solve,
                           3 * o->atoms + 2 * bands + 2 * CBL_MATCHES + ctx->config->guide->info.bands + 2,
                           4 * bands + 4, learning + matrices, err);
}

const cbl_upscale_method cbl_method_nssr = {
    .name = "nssr",
    .summary =
        "codes each pixel sparsely in a learned dictionary, like the pixels that resemble it in the guide",
    .source =
        "Dong, Fu, Shi, Cao, Wu, Li and Li, Hyperspectral image super-resolution via non-negative structured "
        "sparse representation, IEEE Trans. Image Processing, 2016",
    .run_options = option_table,
    .run_options_size = sizeof(options),
    .open = open_method,
    CBL_FUSION_IN_MEMORY,
};
