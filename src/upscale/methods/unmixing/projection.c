#include "upscale/methods/unmixing/projection.h"

#include <string.h>

#include "base/numbers.h"
#include "linalg/linalg.h"
#include "upscale/frequency_response.h"
#include "upscale/guide/placement.h"
#include "upscale/methods/unmixing/algebra.h"

enum { MAX_STEPS = 100 };
static const double tolerance = 1e-3;
/* Bands of a guide with nearly one response differ mostly by noise, which R+ would blow up. */
static const double response_ridge = 1e-4;

cbl_status cbl_back_project(cbl_fusion *f, cbl_error *err)
{
    const int guide_bands = f->y.bands, bands = f->x.bands;
    double gram[CBL_MAX_GUIDE_BANDS * CBL_MAX_GUIDE_BANDS];
    double *inverse = cbl_pool_copy(&f->pool, f->response, (size_t)guide_bands * bands, sizeof *inverse);
    cbl_tile error;
    if (!inverse) return cbl_out_of_memory(err);
    CBL_TRY(cbl_tile_alloc(&error, &f->pool, f->y.window, guide_bands, err));
    cbl_matrix_product(f->job, gram, f->response, f->response, guide_bands, bands, guide_bands, true);
    CBL_TRY(cbl_solve_shifted(gram, guide_bands, response_ridge * gram[0], inverse, bands, err));
    CBL_TRY(cbl_times(f->job, &error, &f->z, f->response, CBL_TRANSPOSED, err));
    cbl_add_scaled(f->job, &error, &f->y, -1, &error);
    CBL_TRY(cbl_times(f->job, &f->z, &error, inverse, CBL_ADDED, err));

    cbl_sct_options options;
    cbl_option_defaults(cbl_sct_option_table, &options);
    cbl_sct sct = cbl_sct_of(&options, &f->blur);
    return cbl_sct_apply(&sct, f->job, &f->x, &f->z, &f->z, err);
}

cbl_status cbl_proximal_start(cbl_proximal *p, cbl_fusion *f, int bands, cbl_error *err)
{
    *p = (cbl_proximal){.job = f->job,
                        .down = f->blur,
                        .up = cbl_adjoint_of(&f->blur),
                        .squares = CBL_NEW(&f->pool, double, bands),
                        .steps = CBL_NEW(&f->pool, double, bands)};
    if (f->pool.failed) return cbl_out_of_memory(err);
    for (int i = 0; i < p->up.up * p->up.taps; i++) p->up.weights[i] /= (float)p->up.up;
    p->round_trip = cbl_round_trip(&p->down, &p->up);
    cbl_tile *tiles[] = {&p->solution, &p->residual, &p->direction, &p->image};
    for (int i = 0; i < CBL_COUNT(tiles); i++)
        CBL_TRY(cbl_tile_alloc(tiles[i], &f->pool, f->x.window, bands, err));
    return CBL_OK;
}

static void multiply_bands(double *sums, const cbl_tile *a, const cbl_tile *b)
{
    memset(sums, 0, a->bands * sizeof *sums);
    for (size_t i = 0, count = cbl_value_count(a); i < count; i += a->bands)
        for (int k = 0; k < a->bands; k++) sums[k] += (double)a->values[i + k] * b->values[i + k];
}

/* to = x + sign factors y, with a factor for each band. */
static void add_bands(cbl_tile *to, const cbl_tile *x, double sign, const double *factors, const cbl_tile *y)
{
    for (size_t i = 0, count = cbl_value_count(to); i < count; i += to->bands)
        for (int k = 0; k < to->bands; k++)
            to->values[i + k] = x->values[i + k] + (float)(sign * factors[k]) * y->values[i + k];
}

static double total(const double *values, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++) sum += values[i];
    return sum;
}

cbl_status cbl_proximal_step(cbl_proximal *p, cbl_tile *w, const cbl_tile *x, const double *weights,
                             cbl_error *err)
{
    const int bands = x->bands;
    const size_t bytes = cbl_value_count(x) * sizeof(float);
    CBL_TRY(cbl_resample(p->job, &p->down, w, &p->residual, err));
    cbl_add_scaled(p->job, &p->residual, x, -1, &p->residual);
    memset(p->solution.values, 0, bytes);
    memcpy(p->direction.values, p->residual.values, bytes);
    multiply_bands(p->squares, &p->residual, &p->residual);
    const double enough = tolerance * tolerance * total(p->squares, bands);
    for (int step = 0; step < MAX_STEPS && total(p->squares, bands) > enough; step++) {
        CBL_TRY(cbl_resample(p->job, &p->round_trip, &p->direction, &p->image, err));
        add_bands(&p->image, &p->image, 1, weights, &p->direction);
        multiply_bands(p->steps, &p->direction, &p->image);
        for (int k = 0; k < bands; k++) p->steps[k] = p->steps[k] > 0 ? p->squares[k] / p->steps[k] : 0;
        add_bands(&p->solution, &p->solution, 1, p->steps, &p->direction);
        add_bands(&p->residual, &p->residual, -1, p->steps, &p->image);
        memcpy(p->steps, p->squares, bands * sizeof *p->steps);
        multiply_bands(p->squares, &p->residual, &p->residual);
        for (int k = 0; k < bands; k++) p->steps[k] = p->steps[k] > 0 ? p->squares[k] / p->steps[k] : 0;
        add_bands(&p->direction, &p->residual, 1, p->steps, &p->direction);
    }
    return cbl_resample_add(p->job, &p->up, &p->solution, w, err);
}
