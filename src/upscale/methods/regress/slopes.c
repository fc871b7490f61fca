#include "upscale/methods/regress/slopes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "linalg/cholesky.h"
#include "linalg/linalg.h"
#include "upscale/gaps.h"
#include "upscale/laplacian.h"

enum {
    MAX_GUIDE_BANDS = CBL_MAX_GUIDE_BANDS,
    MAX_COMPONENTS = CBL_MAX_FITTED_COMPONENTS,
    COLUMNS = MAX_GUIDE_BANDS + MAX_COMPONENTS,
    PIXELS_PER_COMPONENT = 16, /* that the guide's response is fitted to */
    NOISE_SIDE = 12,           /* the side of the squares in which the guide's noise is measured */
};
/* These were chosen on training scenes. The ridge R is the scene's moments, with a little on the diagonal,
 * times scene_weight + nearby_weight x the strength of the detail nearby. */
static const double global_ridge = 1e-4, local_ridge = 0.06, scene_weight = 0.05, nearby_weight = 0.1;
/* Components with less than this share of the first one's variance hardly count in the response. */
static const double response_ridge = 1e-7;
/* A fit is trusted beyond these multiples of what chance would explain if the pixels were independent. */
static const double global_chance = 20, local_chance = 2.5;
/* The detail to restore is stronger than the detail that is measured, and q allows for noise too, so it
 * counts less here. A window holds few colours, so a share of the scene's moments is added to its own. */
static const double noise_weight = 0.05, scene_colour_share = 0.5;
/* The noise is at most bound_margin times its bound, plus unbounded_noise. That small allowance steadies the
 * fit where the guide's bands are much alike. */
static const double bound_margin = 2, unbounded_noise = 0.1;
/* In pure noise, a tenth of the squares have less than `quiet_share` of its variance. */
static const double quiet_quantile = 0.1, quiet_share = 0.68;
/* The Laplacian, taken twice as cbl_laplacian scales it, multiplies the variance of white noise by this. */
static const double twice_gain = 676.0 / 400;

static cbl_status new_laplacian(cbl_tile *detail, cbl_pool *pool, const cbl_tile *from, cbl_error *err)
{
    CBL_TRY(cbl_tile_alloc(detail, pool, from->window, from->bands, err));
    cbl_laplacian(from, detail);
    return CBL_OK;
}

/* The guide's bands and then the components, with their gains, in the window of `guide`. */
static cbl_status join(cbl_tile *both, cbl_pool *pool, const cbl_slopes *fit, const cbl_tile *cube,
                       const bool *valid, const cbl_tile *guide, cbl_error *err)
{
    const cbl_window w = guide->window;
    CBL_TRY(cbl_tile_alloc(both, pool, w, fit->guide_bands + fit->components, err));
    float *to = both->values;
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++) {
            const float *bands = cbl_tile_pixel(guide, row, col),
                        *components = cbl_tile_pixel(cube, row, col);
            const bool missing = valid && !valid[cbl_tile_index(cube, row, col)];
            for (int g = 0; g < fit->guide_bands; g++) *to++ = fit->guide_gains[g] * bands[g];
            for (int k = 0; k < fit->components; k++) *to++ = missing ? NAN : fit->gain * components[k];
        }
    return CBL_OK;
}

/* ---- The whole scene ---- */

typedef struct {
    double count, sums[COLUMNS * COLUMNS];
} moments;

static void add_moments(moments *m, const cbl_job *job, double *rows, const cbl_tile *detail)
{
    int count = 0;
    for (size_t p = 0; p < cbl_window_pixels(detail->window); p++) {
        const float *values = detail->values + p * detail->bands;
        if (!cbl_all_present(values, detail->bands)) continue;
        for (int i = 0; i < detail->bands; i++) rows[(size_t)count * detail->bands + i] = values[i];
        count++;
    }
    if (count) cbl_add_gram(job, m->sums, rows, count, detail->bands);
    m->count += count;
}

/* Least squares, in units that give each band of the guide a mean square of 1. */
static void solve(cbl_slopes *fit, const moments *m)
{
    const int guide_bands = fit->guide_bands, count = fit->components, size = guide_bands + count;
    double factor[MAX_GUIDE_BANDS * MAX_GUIDE_BANDS], gains[COLUMNS] = {0},
                                                      cross[MAX_GUIDE_BANDS * MAX_COMPONENTS] = {0};
    for (int i = 0; i < size; i++) {
        double squares = m->sums[CBL_MIN(i, guide_bands) * (size + 1)];
        gains[i] = squares > 0 ? sqrt(m->count / squares) : 0;
    }
    fit->gain = (float)gains[guide_bands];
    for (int i = 0; i < guide_bands; i++) {
        fit->guide_gains[i] = (float)gains[i];
        for (int j = 0; j < size; j++) {
            double mean =
                m->sums[CBL_MIN(i, j) * size + CBL_MAX(i, j)] * gains[i] * gains[j] / fmax(m->count, 1);
            if (j < guide_bands)
                factor[i * guide_bands + j] =
                    (fit->moments[i * guide_bands + j] = mean) + (i == j) * global_ridge;
            else
                fit->slopes[i * count + j - guide_bands] = cross[i * count + j - guide_bands] = mean;
        }
    }
    cbl_cholesky(factor, guide_bands);
    cbl_cholesky_solve(factor, guide_bands, fit->slopes, count);
    for (int k = 0; k < count; k++) {
        double total = m->sums[(guide_bands + k) * (size + 1)] * gains[guide_bands] * gains[guide_bands] /
                       fmax(m->count, 1),
               explained = 0;
        for (int g = 0; g < guide_bands; g++) explained += fit->slopes[g * count + k] * cross[g * count + k];
        double chance = global_chance * guide_bands / fmax(m->count, 1) * (total - explained);
        double trust = explained > chance ? 1 - chance / explained : 0;
        for (int g = 0; g < guide_bands; g++) fit->slopes[g * count + k] *= trust;
        fit->unexplained[k] = total > 0 ? fmax(0, 1 - trust * explained / total) : 1;
    }
}

/* Appends the mean square of each whole square that varies and has no gap. */
static void measure_squares(double *squares, size_t *count, const cbl_tile *detail, int band)
{
    for (cbl_window w = {0}; cbl_window_next(&w, detail->window, NOISE_SIDE, NOISE_SIDE);) {
        double sum = 0;
        for (int p = 0; p < w.rows * w.cols; p++) {
            double value = cbl_tile_pixel(detail, w.row + p / w.cols, w.col + p % w.cols)[band];
            sum += value * value;
        }
        if (sum > 0 && w.rows == NOISE_SIDE && w.cols == NOISE_SIDE)
            squares[(*count)++] = sum / (NOISE_SIDE * NOISE_SIDE);
    }
}

static cbl_status measure_noise(cbl_slopes *fit, cbl_pool *pool, const cbl_pair_sample *sample,
                                cbl_error *err)
{
    size_t capacity = sample->count * cbl_window_pixels(sample->guide->window) / NOISE_SIDE / NOISE_SIDE,
           counts[MAX_GUIDE_BANDS] = {0};
    double *squares = CBL_NEW(pool, double, capacity * fit->guide_bands + 1);
    cbl_tile once, twice;
    if (!squares) return cbl_out_of_memory(err);
    CBL_TRY(cbl_tile_alloc(&once, pool, sample->guide->window, fit->guide_bands, err));
    CBL_TRY(cbl_tile_alloc(&twice, pool, sample->guide->window, fit->guide_bands, err));
    for (int s = 0; s < sample->count; s++) {
        cbl_laplacian(&sample->guide[s], &once);
        cbl_laplacian(&once, &twice);
        for (int g = 0; g < fit->guide_bands; g++)
            measure_squares(squares + g * capacity, &counts[g], &twice, g);
    }
    for (int g = 0; g < fit->guide_bands; g++, squares += capacity) {
        qsort(squares, counts[g], sizeof *squares, cbl_compare_reals);
        double quiet = counts[g] ? squares[(size_t)(quiet_quantile * (double)counts[g])] : 0;
        fit->noises[g] = quiet / quiet_share / twice_gain * fit->guide_gains[g] * fit->guide_gains[g];
    }
    return CBL_OK;
}

/* Regresses the guide on as many components as the sample supports. Returns whether that succeeded. */
static bool fit_response(cbl_slopes *fit, const moments *m)
{
    const int guide_bands = fit->guide_bands, size = guide_bands + fit->components,
              count = (int)fmin(fit->components, m->count / PIXELS_PER_COMPONENT);
    double factor[MAX_COMPONENTS * MAX_COMPONENTS], weights[MAX_COMPONENTS * MAX_GUIDE_BANDS];
    for (int k = 0; k < count; k++) {
        for (int j = 0; j <= k; j++)
            factor[k * count + j] = m->sums[(guide_bands + j) * size + guide_bands + k];
        factor[k * (count + 1)] += response_ridge * m->sums[guide_bands * (size + 1)];
        for (int g = 0; g < guide_bands; g++)
            weights[k * guide_bands + g] = m->sums[g * size + guide_bands + k];
    }
    if (!count || !cbl_cholesky(factor, count)) return false;
    cbl_cholesky_solve(factor, count, weights, guide_bands);
    for (int i = 0; i < count * guide_bands; i++) fit->response[i] = (float)weights[i];
    return true;
}

/* Fine texture looks like noise, but shows in the cube too. The guide's noise does not, so on the small grid
 * it is at most what the components leave unexplained. */
static void bound_noise(cbl_slopes *fit, const moments *m, const cbl_filter *blur)
{
    const int guide_bands = fit->guide_bands, count = fit->components, size = guide_bands + count;
    double passed = 0;
    for (int t = 0; t < blur->taps; t++) passed += blur->weights[t] * blur->weights[t];
    for (int g = 0; g < guide_bands; g++) {
        double rest = m->sums[g * (size + 1)];
        for (int k = 0; k < count; k++)
            rest -= fit->response[k * guide_bands + g] * m->sums[g * size + guide_bands + k];
        rest *= pow(fit->guide_gains[g], 2) / m->count;
        fit->noises[g] =
            fmin(fit->noises[g], bound_margin * fmax(rest, 0) / (passed * passed) + unbounded_noise);
    }
}

cbl_status cbl_slopes_fit(cbl_slopes *fit, cbl_pool *pool, const cbl_job *job, const cbl_pair_sample *sample,
                          const cbl_filter *blur, cbl_error *err)
{
    moments once = {0}, twice = {0};
    double *rows = CBL_NEW(pool, double, sample->pixels + 1, COLUMNS);
    if (!rows) return cbl_out_of_memory(err);
    fit->gain = 1;
    for (int g = 0; g < fit->guide_bands; g++) fit->guide_gains[g] = 1;
    for (int s = 0; s < sample->count; s++) {
        cbl_tile reduced, both, detail;
        CBL_TRY(cbl_tile_alloc(&reduced, pool, sample->cube[s].window, fit->guide_bands, err));
        CBL_TRY(cbl_resample(job, blur, &sample->guide[s], &reduced, err));
        CBL_TRY(join(&both, pool, fit, &sample->cube[s], NULL, &reduced, err));
        CBL_TRY(new_laplacian(&detail, pool, &both, err));
        add_moments(&once, job, rows, &detail);
        cbl_laplacian(&detail, &both);
        add_moments(&twice, job, rows, &both);
    }
    cbl_slopes coarser = *fit;
    solve(&coarser, &once);
    solve(fit, &twice);
    memcpy(fit->unexplained, coarser.unexplained, sizeof fit->unexplained);
    if (sample->count) CBL_TRY(measure_noise(fit, pool, sample, err));
    if (fit_response(fit, &once)) bound_noise(fit, &once, blur);
    const double steepness = coarser.gain > 0 ? pow(fit->gain / coarser.gain, 2) : 1;
    fit->mismatch_weight = pow(2 * steepness, 4.0 / blur->down) / 2;
    return CBL_OK;
}

/* ---- Each pixel ---- */

static cbl_filter window_of(const cbl_slopes *fit)
{
    /* Without local fits, the window still tells where the guide's detail stands above its noise. */
    double width = fmax(fit->width, 1), sum = 0;
    int reach = (int)ceil(2.5 * width);
    cbl_filter window = {.up = 1, .down = 1, .first = -reach, .taps = 2 * reach + 1};
    for (int t = 0; t < window.taps; t++)
        sum += window.weights[t] = (float)exp(-0.5 * pow((t - reach) / width, 2));
    for (int t = 0; t < window.taps; t++) window.weights[t] /= (float)sum;
    return window;
}

/* With g the guide's detail, e what the scene's slopes leave of the cube's, and m what the response leaves of
 * the guide's: g g', g e', e e, 1 and m m'. */
static int mismatch_offset(const cbl_slopes *fit)
{
    return fit->guide_bands * (fit->guide_bands + fit->components) + fit->components + 1;
}

static int product_count(const cbl_slopes *fit)
{
    return mismatch_offset(fit) + fit->guide_bands * fit->guide_bands;
}

int cbl_slopes_reach(const cbl_slopes *fit)
{
    return CBL_DETAIL_REACH - window_of(fit).first;
}

size_t cbl_slopes_bytes(const cbl_slopes *fit)
{
    const int guide_bands = fit->guide_bands, count = fit->components;
    return (product_count(fit) + 2 * (guide_bands + count + 1) + guide_bands * count) * sizeof(float);
}

static void multiply_out(float *products, const cbl_slopes *fit, const float *detail)
{
    const int guide_bands = fit->guide_bands, count = fit->components;
    float rest[MAX_COMPONENTS], mismatch[MAX_GUIDE_BANDS];
    if (!cbl_all_present(detail, guide_bands + count)) return;
    memcpy(rest, detail + guide_bands, count * sizeof *rest);
    for (int g = 0; g < guide_bands; g++)
        for (int k = 0; k < count; k++) rest[k] -= (float)fit->slopes[g * count + k] * detail[g];
    for (int g = 0; g < guide_bands; g++)
        for (int h = 0; h < guide_bands; h++) *products++ = detail[g] * detail[h];
    for (int g = 0; g < guide_bands; g++)
        for (int k = 0; k < count; k++) *products++ = detail[g] * rest[k];
    for (int k = 0; k < count; k++) *products++ = rest[k] * rest[k];
    *products++ = 1;
    for (int g = 0; g < guide_bands; g++) {
        float predicted = 0;
        for (int k = 0; k < count; k++)
            predicted += fit->response[k * guide_bands + g] * detail[guide_bands + k];
        mismatch[g] = detail[g] - (fit->gain > 0 ? predicted * fit->guide_gains[g] / fit->gain : 0);
    }
    for (int g = 0; g < guide_bands; g++)
        for (int h = 0; h < guide_bands; h++) *products++ = mismatch[g] * mismatch[h];
}

static double trace(const float *matrix, int size)
{
    double sum = 0;
    for (int i = 0; i < size; i++) sum += matrix[i * (size + 1)];
    return sum;
}

static void add_local_part(double *slopes, const cbl_slopes *fit, const float *means)
{
    const int guide_bands = fit->guide_bands, count = fit->components;
    const float *cross = means + guide_bands * guide_bands, *squares = cross + guide_bands * count;
    double factor[MAX_GUIDE_BANDS * MAX_GUIDE_BANDS], change[MAX_GUIDE_BANDS * MAX_COMPONENTS];
    double pull = scene_weight + nearby_weight * trace(means, guide_bands) / guide_bands;
    for (int i = 0; i < guide_bands * guide_bands; i++)
        factor[i] = means[i] + pull * fit->moments[i] + (i % (guide_bands + 1) ? 0 : local_ridge * pull);
    for (int i = 0; i < guide_bands * count; i++) change[i] = cross[i];
    if (!cbl_cholesky(factor, guide_bands)) return;
    cbl_cholesky_solve(factor, guide_bands, change, count);
    double pixels = 4 * M_PI * fit->width * fit->width * squares[count];
    for (int k = 0; k < count; k++) {
        double explained = 0;
        for (int g = 0; g < guide_bands; g++) explained += change[g * count + k] * cross[g * count + k];
        double chance = local_chance * sqrt(guide_bands) / pixels * (squares[k] - explained);
        if (!(explained > fmax(chance, 0))) continue;
        for (int g = 0; g < guide_bands; g++)
            slopes[g * count + k] += change[g * count + k] * (1 - fmax(chance, 0) / explained);
    }
}

/* Wiener's filter: a <- (C + N)^-1 C a = a - (C + N)^-1 N a. */
static void allow_for_noise(double *slopes, const cbl_slopes *fit, const float *means)
{
    const int guide_bands = fit->guide_bands, count = fit->components;
    const double present = means[mismatch_offset(fit) - 1];
    double factor[MAX_GUIDE_BANDS * MAX_GUIDE_BANDS] = {0}, loss[MAX_GUIDE_BANDS * MAX_COMPONENTS];
    for (int i = 0; i < guide_bands * guide_bands; i++)
        factor[i] = means[i] + (scene_colour_share * trace(means, guide_bands) / guide_bands + 1 - present) *
                                   fit->moments[i];
    for (int g = 0; g < guide_bands; g++) {
        double noise = noise_weight * fit->noises[g];
        factor[g * (guide_bands + 1)] += noise + 1e-6 * (1 + factor[g * (guide_bands + 1)]);
        for (int k = 0; k < count; k++) loss[g * count + k] = noise * slopes[g * count + k];
    }
    if (!cbl_cholesky(factor, guide_bands)) return;
    cbl_cholesky_solve(factor, guide_bands, loss, count);
    for (int i = 0; i < guide_bands * count; i++) slopes[i] -= loss[i];
}

/* Divides each component's slopes by 1 + w q, where q is taken along those slopes. */
static void allow_for_mismatch(double *slopes, const cbl_slopes *fit, const float *means)
{
    const int guide_bands = fit->guide_bands, count = fit->components;
    const float *mismatches = means + mismatch_offset(fit);
    double detail[MAX_COMPONENTS] = {0}, mismatch[MAX_COMPONENTS] = {0};
    for (int g = 0, i = 0; g < guide_bands; g++)
        for (int h = 0; h < guide_bands; h++, i++)
            for (int k = 0; k < count; k++) {
                double both = slopes[g * count + k] * slopes[h * count + k];
                detail[k] += both * means[i];
                mismatch[k] += both * mismatches[i];
            }
    for (int k = 0; k < count; k++) {
        if (!(detail[k] > 0 && mismatch[k] > 0)) continue;
        double kept = detail[k] / (detail[k] + fit->mismatch_weight * mismatch[k]);
        for (int g = 0; g < guide_bands; g++) slopes[g * count + k] *= kept;
    }
}

static void solve_pixel(float *to, const cbl_slopes *fit, const float *means)
{
    double slopes[MAX_GUIDE_BANDS * MAX_COMPONENTS];
    memcpy(slopes, fit->slopes, (size_t)fit->guide_bands * fit->components * sizeof *slopes);
    if (fit->width > 0) add_local_part(slopes, fit, means);
    allow_for_noise(slopes, fit, means);
    allow_for_mismatch(slopes, fit, means);
    for (int g = 0, i = 0; g < fit->guide_bands; g++) {
        double units = fit->gain > 0 ? (double)fit->guide_gains[g] / fit->gain : 0;
        for (int k = 0; k < fit->components; k++, i++)
            to[i] = k < fit->sharpened ? (float)(slopes[i] * units) : 0;
    }
}

cbl_status cbl_slopes_localise(cbl_tile *slopes, cbl_pool *pool, const cbl_job *job, const cbl_slopes *fit,
                               const cbl_tile *cube, const cbl_tile *guide, cbl_error *err)
{
    const cbl_filter window = window_of(fit);
    const size_t pixels = cbl_window_pixels(guide->window);
    cbl_tile detail, scratch, products, means;
    CBL_TRY(join(&detail, pool, fit, cube, cube->valid, guide, err));
    CBL_TRY(new_laplacian(&scratch, pool, &detail, err));
    cbl_laplacian(&scratch, &detail);
    CBL_TRY(cbl_tile_alloc(&products, pool, guide->window, product_count(fit), err));
#pragma omp parallel for num_threads(job->threads) schedule(static)
    for (size_t p = 0; p < pixels; p++)
        multiply_out(products.values + p * products.bands, fit, detail.values + p * detail.bands);
    const int cols = slopes->window.cols;
    CBL_TRY(cbl_tile_alloc(&means, pool, (cbl_window){0, 0, job->threads, cols}, products.bands, err));
    for (means.window = (cbl_window){0};
         cbl_window_next(&means.window, slopes->window, job->threads, cols);) {
        CBL_TRY(cbl_resample(job, &window, &products, &means, err));
        float *to = cbl_tile_pixel(slopes, means.window.row, means.window.col);
#pragma omp parallel for num_threads(job->threads) schedule(static)
        for (size_t p = 0; p < cbl_window_pixels(means.window); p++)
            solve_pixel(to + p * slopes->bands, fit, means.values + p * means.bands);
    }
    return CBL_OK;
}
