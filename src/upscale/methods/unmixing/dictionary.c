#include "upscale/methods/unmixing/dictionary.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "linalg/linalg.h"
#include "upscale/methods/unmixing/algebra.h"

enum { ROUNDS = 10, CODING_STEPS = 100, ROW = 64 };
static const double sparsity = 1e-3, first_penalty = 0.005, penalty_growth = 1.07;

typedef struct {
    const cbl_job *job;
    int count, bands;
    double *atoms, *gram, *inverse, *cross;
    cbl_tile x, correlations, codes, unbounded, multipliers, right_side;
} learner;

static cbl_status find_codes(learner *l, cbl_error *err)
{
    const size_t values = cbl_value_count(&l->codes);
    float *restrict b = memset(l->codes.values, 0, values * sizeof(float));
    float *restrict v = memset(l->multipliers.values, 0, values * sizeof(float));
    cbl_matrix_product(l->job, l->gram, l->atoms, l->atoms, l->count, l->bands, l->count, true);
    CBL_TRY(cbl_times(l->job, &l->correlations, &l->x, l->atoms, CBL_TRANSPOSED, err));
    memcpy(l->right_side.values, l->correlations.values, values * sizeof(float));
    for (int step = 0; step < CODING_STEPS; step++) {
        const float mu = (float)(first_penalty * pow(penalty_growth, step)),
                    next_mu = mu * (float)penalty_growth;
        for (int i = 0; i < l->count * l->count; i++) l->inverse[i] = i % (l->count + 1) == 0;
        CBL_TRY(cbl_solve_shifted(l->gram, l->count, mu, l->inverse, l->count, err));
        CBL_TRY(cbl_times(l->job, &l->unbounded, &l->right_side, l->inverse, CBL_PLAIN, err));
#pragma omp simd
        for (size_t i = 0; i < values; i++) {
            float s = l->unbounded.values[i], shrunk = s + (v[i] - (float)sparsity) / (2 * mu);
            b[i] = shrunk > 0 ? shrunk : 0;
            v[i] += mu * (s - b[i]);
            l->right_side.values[i] = l->correlations.values[i] + next_mu * b[i] - v[i] / 2;
        }
    }
    return CBL_OK;
}

static void limit_norm(double *atom, int bands, double min_norm)
{
    double squares = 0;
    for (int b = 0; b < bands; b++) squares += atom[b] * atom[b];
    for (int b = 0; b < bands; b++) atom[b] /= fmax(sqrt(squares), min_norm);
}

static cbl_status update_atoms(learner *l, cbl_error *err)
{
    CBL_TRY(cbl_cross(l->gram, &l->codes, &l->codes, err));
    CBL_TRY(cbl_cross(l->cross, &l->codes, &l->x, err));
    for (int k = 0; k < l->count; k++) {
        double *atom = l->atoms + k * l->bands, use = l->gram[k * (l->count + 1)];
        if (use > 0) {
            for (int b = 0; b < l->bands; b++) {
                double error = l->cross[k * l->bands + b];
                for (int j = 0; j < l->count; j++)
                    error -= l->gram[k * l->count + j] * l->atoms[j * l->bands + b];
                atom[b] = fmax(atom[b] + error / use, 0);
            }
        }
        limit_norm(atom, l->bands, 1);
    }
    return CBL_OK;
}

/* Draws pixels in a random order, and lays them out in rows that the threads can share. */
static cbl_status draw_pixels(cbl_tile *sample, cbl_fusion *f, int min_count, cbl_error *err)
{
    const size_t pixels = cbl_window_pixels(f->x.window), bands = f->x.bands;
    const int rows =
        (int)cbl_divide_up(CBL_MAX(CBL_MIN(pixels, CBL_MAX_DICTIONARY_PIXELS), (size_t)min_count), ROW);
    size_t *order = CBL_NEW(&f->pool, size_t, pixels);
    if (!order) return cbl_out_of_memory(err);
    CBL_TRY(cbl_tile_alloc(sample, &f->pool, (cbl_window){0, 0, rows, ROW}, f->x.bands, err));
    for (size_t p = 0; p < pixels; p++) order[p] = p;
    cbl_random_shuffle(&f->random, order, pixels);
    for (size_t p = 0; p < cbl_window_pixels(sample->window); p++)
        memcpy(sample->values + p * bands,
               f->x.values + order[p < pixels ? p : cbl_random_below(&f->random, pixels)] * bands,
               bands * sizeof(float));
    return CBL_OK;
}

cbl_status cbl_learn_dictionary(double *atoms, cbl_fusion *f, int count, double share, cbl_error *err)
{
    const size_t square = (size_t)count * count;
    learner l = {.job = f->job,
                 .count = count,
                 .bands = f->x.bands,
                 .atoms = atoms,
                 .gram = CBL_NEW(&f->pool, double, square),
                 .inverse = CBL_NEW(&f->pool, double, square),
                 .cross = CBL_NEW(&f->pool, double, count, f->x.bands)};
    if (f->pool.failed) return cbl_out_of_memory(err);
    CBL_TRY(draw_pixels(&l.x, f, count, err));
    cbl_tile *tiles[] = {&l.correlations, &l.codes, &l.unbounded, &l.multipliers, &l.right_side};
    for (int i = 0; i < CBL_COUNT(tiles); i++)
        CBL_TRY(cbl_tile_alloc(tiles[i], &f->pool, l.x.window, count, err));
    for (int i = 0; i < count * l.bands; i++) atoms[i] = l.x.values[i];
    for (int k = 0; k < count; k++) limit_norm(atoms + k * l.bands, l.bands, 1e-30);
    for (int round = 0; round < ROUNDS; round++) {
        CBL_TRY(cbl_task_report(&f->task, share * round / ROUNDS, "", err));
        CBL_TRY(find_codes(&l, err));
        CBL_TRY(update_atoms(&l, err));
    }
    return CBL_OK;
}
