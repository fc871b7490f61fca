#include "upscale/methods/regress/slopes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "linalg/linalg.h"
#include "linalg/small.h"

enum {
    GUIDES = CBL_MAX_GUIDE_BANDS,
    COMPONENTS = CBL_MAX_FITTED_COMPONENTS,
    COLUMNS = GUIDES + COMPONENTS,
    PLACE = 12, /* the side of the squares in which the guide's noise is measured */
};
/* These were chosen on training scenes. The ridge R is the scene's moments, with a little on the diagonal,
 * times scene_weight + nearby_weight x the strength of the detail nearby. */
static const double global_ridge = 1e-4, local_ridge = 0.06, scene_weight = 0.05, nearby_weight = 0.1;
/* Multiples of what chance explains of independent pixels. */
static const double global_chance = 20, local_chance = 2.5;
/* The detail to restore is stronger than the detail that is measured, so noise counts less. A window holds
 * few colours, so it borrows some of the scene's. */
static const double noise_weight = 0.2, borrowed_colours = 0.5;
/* Of the bound on the noise. A little is always believed, as it steadies the fit to bands that are much
 * alike. */
static const double bound_margin = 2, unbounded_noise = 0.1;
/* A tenth of the places of pure noise have less than this share of its variance. */
static const double quiet_places = 0.1, quiet_share = 0.68;
/* The Laplacian, taken twice as cbl_take_detail scales it, multiplies the variance of white noise by this. */
static const double twice_gain = 676.0 / 400;

static cbl_status take_detail(cbl_tile *detail, cbl_pool *pool, const cbl_tile *from, cbl_error *err)
{
    CBL_TRY(cbl_tile_alloc(detail, pool, from->window, from->bands, err));
    cbl_take_detail(from, detail);
    return CBL_OK;
}

/* The guide's bands and then the components, with their gains. */
static cbl_status join(cbl_tile *both, cbl_pool *pool, const cbl_slopes *fit, const cbl_tile *cube,
                       const bool *valid, const cbl_tile *guide, cbl_error *err)
{
    CBL_TRY(cbl_tile_alloc(both, pool, cube->window, fit->guides + fit->components, err));
    float *to = both->values;
    for (size_t p = 0; p < cbl_window_pixels(cube->window); p++) {
        for (int g = 0; g < fit->guides; g++)
            *to++ = fit->guide_gains[g] * guide->values[p * fit->guides + g];
        for (int k = 0; k < fit->components; k++)
            *to++ = valid && !valid[p] ? NAN : fit->gain * cube->values[p * fit->components + k];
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
    const int guides = fit->guides, count = fit->components, size = guides + count;
    double factor[GUIDES * GUIDES], gains[COLUMNS] = {0}, cross[GUIDES * COMPONENTS] = {0};
    for (int i = 0; i < size; i++) {
        double squares = m->sums[CBL_MIN(i, guides) * (size + 1)];
        gains[i] = squares > 0 ? sqrt(m->count / squares) : 0;
    }
    fit->gain = (float)gains[guides];
    for (int i = 0; i < guides; i++) {
        fit->guide_gains[i] = (float)gains[i];
        for (int j = 0; j < size; j++) {
            double mean =
                m->sums[CBL_MIN(i, j) * size + CBL_MAX(i, j)] * gains[i] * gains[j] / fmax(m->count, 1);
            if (j < guides)
                factor[i * guides + j] = (fit->moments[i * guides + j] = mean) + (i == j) * global_ridge;
            else
                fit->slopes[i * count + j - guides] = cross[i * count + j - guides] = mean;
        }
    }
    cbl_cholesky(factor, guides);
    cbl_cholesky_solve(factor, guides, fit->slopes, count);
    for (int k = 0; k < count; k++) {
        double total = m->sums[(guides + k) * (size + 1)] * gains[guides] * gains[guides] / fmax(m->count, 1),
               explained = 0;
        for (int g = 0; g < guides; g++) explained += fit->slopes[g * count + k] * cross[g * count + k];
        double chance = global_chance * guides / fmax(m->count, 1) * (total - explained);
        double trust = explained > chance ? 1 - chance / explained : 0;
        for (int g = 0; g < guides; g++) fit->slopes[g * count + k] *= trust;
        fit->unexplained[k] = total > 0 ? fmax(0, 1 - trust * explained / total) : 1;
    }
}

/* Adds the mean square of each place that varies and has no gap. */
static void measure_places(double *squares, size_t *count, const cbl_tile *detail, int band)
{
    for (cbl_window w = {0}; cbl_window_next(&w, detail->window, PLACE, PLACE);) {
        double sum = 0;
        for (int p = 0; p < w.rows * w.cols; p++) {
            double value = cbl_tile_pixel(detail, w.row + p / w.cols, w.col + p % w.cols)[band];
            sum += value * value;
        }
        if (sum > 0 && w.rows == PLACE && w.cols == PLACE) squares[(*count)++] = sum / (PLACE * PLACE);
    }
}

static cbl_status measure_noise(cbl_slopes *fit, cbl_pool *pool, const cbl_pair_sample *sample,
                                cbl_error *err)
{
    size_t most = sample->count * cbl_window_pixels(sample->guide->window) / PLACE / PLACE,
           counts[GUIDES] = {0};
    double *squares = CBL_NEW(pool, double, most * fit->guides + 1);
    cbl_tile once, twice;
    if (!squares) return cbl_out_of_memory(err);
    CBL_TRY(cbl_tile_alloc(&once, pool, sample->guide->window, fit->guides, err));
    CBL_TRY(cbl_tile_alloc(&twice, pool, sample->guide->window, fit->guides, err));
    for (int s = 0; s < sample->count; s++) {
        cbl_take_detail(&sample->guide[s], &once);
        cbl_take_detail(&once, &twice);
        for (int g = 0; g < fit->guides; g++) measure_places(squares + g * most, &counts[g], &twice, g);
    }
    for (int g = 0; g < fit->guides; g++, squares += most) {
        qsort(squares, counts[g], sizeof *squares, cbl_compare_reals);
        double quiet = counts[g] ? squares[(size_t)(quiet_places * (double)counts[g])] : 0;
        fit->noises[g] = quiet / quiet_share / twice_gain * fit->guide_gains[g] * fit->guide_gains[g];
    }
    return CBL_OK;
}

/* Fine texture looks like noise, but shows in the cube too. The guide's noise does not, so on the small grid
 * it is at most what the components leave unexplained. */
static void bound_noise(cbl_slopes *fit, const moments *m, const cbl_filter *blur)
{
    const int guides = fit->guides, count = fit->components, size = guides + count;
    double factor[COMPONENTS * COMPONENTS], weights[COMPONENTS * GUIDES], passed = 0;
    for (int t = 0; t < blur->taps; t++) passed += blur->weights[t] * blur->weights[t];
    for (int k = 0; k < count; k++) {
        for (int j = 0; j <= k; j++) factor[k * count + j] = m->sums[(guides + j) * size + guides + k];
        factor[k * (count + 1)] += 1e-9 * m->sums[guides * (size + 1)];
        for (int g = 0; g < guides; g++) weights[k * guides + g] = m->sums[g * size + guides + k];
    }
    if (m->count < 4 * count || !cbl_cholesky(factor, count)) return;
    cbl_cholesky_solve(factor, count, weights, guides);
    for (int g = 0; g < guides; g++) {
        double rest = m->sums[g * (size + 1)];
        for (int k = 0; k < count; k++) rest -= weights[k * guides + g] * m->sums[g * size + guides + k];
        rest *= pow(fit->guide_gains[g], 2) / m->count;
        fit->noises[g] =
            fmin(fit->noises[g], bound_margin * fmax(rest, 0) / (passed * passed) + unbounded_noise);
    }
}

cbl_status cbl_slopes_fit(cbl_slopes *fit, cbl_pool *pool, const cbl_job *job, const cbl_pair_sample *sample,
                          const cbl_filter *blur, cbl_error *err)
{
    moments once = {0}, twice = {0};
    double *rows = CBL_NEW(pool, double, sample->pixels *COLUMNS + 1);
    if (!rows) return cbl_out_of_memory(err);
    fit->gain = 1;
    for (int g = 0; g < fit->guides; g++) fit->guide_gains[g] = 1;
    for (int s = 0; s < sample->count; s++) {
        cbl_tile reduced, both, detail;
        CBL_TRY(cbl_tile_alloc(&reduced, pool, sample->cube[s].window, fit->guides, err));
        CBL_TRY(cbl_resample(job, blur, &sample->guide[s], &reduced, err));
        CBL_TRY(join(&both, pool, fit, &sample->cube[s], NULL, &reduced, err));
        CBL_TRY(take_detail(&detail, pool, &both, err));
        add_moments(&once, job, rows, &detail);
        cbl_take_detail(&detail, &both);
        add_moments(&twice, job, rows, &both);
    }
    cbl_slopes coarser = *fit;
    solve(&coarser, &once);
    solve(fit, &twice);
    memcpy(fit->unexplained, coarser.unexplained, sizeof fit->unexplained);
    if (sample->count) CBL_TRY(measure_noise(fit, pool, sample, err));
    bound_noise(fit, &once, blur);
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

/* With g the guide's detail and e what the scene's slopes leave of the cube's: g g', g e', e e and 1. */
static int product_count(const cbl_slopes *fit)
{
    return fit->guides * (fit->guides + fit->components) + fit->components + 1;
}

int cbl_slopes_reach(const cbl_slopes *fit)
{
    return CBL_DETAIL_REACH - window_of(fit).first;
}

size_t cbl_slopes_bytes(const cbl_slopes *fit)
{
    return 2 * (product_count(fit) + fit->guides + fit->components + 1) * sizeof(float);
}

static void multiply_out(float *products, const cbl_slopes *fit, const float *detail)
{
    const int guides = fit->guides, count = fit->components;
    float rest[COMPONENTS];
    if (!cbl_all_present(detail, guides + count)) return;
    memcpy(rest, detail + guides, count * sizeof *rest);
    for (int g = 0; g < guides; g++)
        for (int k = 0; k < count; k++) rest[k] -= (float)fit->slopes[g * count + k] * detail[g];
    for (int g = 0; g < guides; g++)
        for (int h = 0; h < guides; h++) *products++ = detail[g] * detail[h];
    for (int g = 0; g < guides; g++)
        for (int k = 0; k < count; k++) *products++ = detail[g] * rest[k];
    for (int k = 0; k < count; k++) *products++ = rest[k] * rest[k];
    *products = 1;
}

static double trace(const float *matrix, int size)
{
    double sum = 0;
    for (int i = 0; i < size; i++) sum += matrix[i * (size + 1)];
    return sum;
}

static void add_local_part(double *slopes, const cbl_slopes *fit, const float *means)
{
    const int guides = fit->guides, count = fit->components;
    const float *cross = means + guides * guides, *squares = cross + guides * count;
    double factor[GUIDES * GUIDES], change[GUIDES * COMPONENTS];
    double pull = scene_weight + nearby_weight * trace(means, guides) / guides;
    for (int i = 0; i < guides * guides; i++)
        factor[i] = means[i] + pull * fit->moments[i] + (i % (guides + 1) ? 0 : local_ridge * pull);
    for (int i = 0; i < guides * count; i++) change[i] = cross[i];
    if (!cbl_cholesky(factor, guides)) return;
    cbl_cholesky_solve(factor, guides, change, count);
    double pixels = 4 * M_PI * fit->width * fit->width * squares[count];
    for (int k = 0; k < count; k++) {
        double explained = 0;
        for (int g = 0; g < guides; g++) explained += change[g * count + k] * cross[g * count + k];
        double chance = local_chance * sqrt(guides) / pixels * (squares[k] - explained);
        for (int g = 0; explained > fmax(chance, 0) && g < guides; g++)
            slopes[g * count + k] += change[g * count + k] * (1 - fmax(chance, 0) / explained);
    }
}

/* Wiener's filter: a <- (C + N)^-1 C a = a - (C + N)^-1 N a. */
static void allow_for_noise(double *slopes, const cbl_slopes *fit, const float *means)
{
    const int guides = fit->guides, count = fit->components;
    const double present = means[product_count(fit) - 1];
    double factor[GUIDES * GUIDES] = {0}, loss[GUIDES * COMPONENTS];
    for (int i = 0; i < guides * guides; i++)
        factor[i] =
            means[i] + (borrowed_colours * trace(means, guides) / guides + 1 - present) * fit->moments[i];
    for (int g = 0; g < guides; g++) {
        double noise = noise_weight * fit->noises[g];
        factor[g * (guides + 1)] += noise + 1e-6 * (1 + factor[g * (guides + 1)]);
        for (int k = 0; k < count; k++) loss[g * count + k] = noise * slopes[g * count + k];
    }
    if (!cbl_cholesky(factor, guides)) return;
    cbl_cholesky_solve(factor, guides, loss, count);
    for (int i = 0; i < guides * count; i++) slopes[i] -= loss[i];
}

static void solve_pixel(float *to, const cbl_slopes *fit, const float *means)
{
    double slopes[GUIDES * COMPONENTS];
    memcpy(slopes, fit->slopes, (size_t)fit->guides * fit->components * sizeof *slopes);
    if (fit->width > 0) add_local_part(slopes, fit, means);
    allow_for_noise(slopes, fit, means);
    for (int g = 0, i = 0; g < fit->guides; g++) {
        double units = fit->gain > 0 ? (double)fit->guide_gains[g] / fit->gain : 0;
        for (int k = 0; k < fit->components; k++, i++) to[i] = (float)(slopes[i] * units);
    }
}

cbl_status cbl_slopes_localise(cbl_tile *slopes, cbl_pool *pool, const cbl_job *job, const cbl_slopes *fit,
                               const cbl_tile *cube, const bool *valid, const cbl_tile *guide, cbl_error *err)
{
    const cbl_filter window = window_of(fit);
    const size_t pixels = cbl_window_pixels(cube->window);
    cbl_tile detail, spare, products, means;
    CBL_TRY(join(&detail, pool, fit, cube, valid, guide, err));
    CBL_TRY(take_detail(&spare, pool, &detail, err));
    cbl_take_detail(&spare, &detail);
    CBL_TRY(cbl_tile_alloc(&products, pool, cube->window, product_count(fit), err));
    CBL_TRY(cbl_tile_alloc(&means, pool, cube->window, products.bands, err));
#pragma omp parallel for num_threads(job->threads) schedule(static)
    for (size_t p = 0; p < pixels; p++)
        multiply_out(products.values + p * products.bands, fit, detail.values + p * detail.bands);
    CBL_TRY(cbl_resample(job, &window, &products, &means, err));
    *slopes = products;
    slopes->bands = fit->guides * fit->components;
#pragma omp parallel for num_threads(job->threads) schedule(static)
    for (size_t p = 0; p < pixels; p++)
        solve_pixel(slopes->values + p * slopes->bands, fit, means.values + p * means.bands);
    return CBL_OK;
}
