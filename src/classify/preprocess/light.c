#include "classify/preprocess/light.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "classify/features/bins.h"
#include "classify/features/scatter.h"
#include "linalg/linalg.h"
#include "linalg/vectors.h"
#include "model/bands.h"

enum { SIMULATED_SPECTRA = 48, MAX_CHANGES = 12 };
/* With this many bands for each change that is removed, most of a spectrum stays. */
enum { BANDS_PER_REMOVAL = 4 };

/* With t running from 0 to 1 over the wavelengths, and m the training level, a spectrum x becomes x (1 + gain
 * + tilt (2t - 1) + bend (6t^2 - 6t + 1)) + haze m exp(-decay t). The sizes are those of another day or lamp.
 * The gain has an effect only where brightness is kept. */
static const struct {
    double gain, tilt, bend, haze, decay;
} lights[] = {
    {.tilt = 0.05}, {.bend = 0.02}, {.haze = 0.05, .decay = 5}, {.haze = 0.02, .decay = 1.5}, {.gain = 0.03}};

/* A change is removed if it moves a spectrum by more than this many deviations within its class, squared. */
static const double LARGE_CHANGE = 1;

/* The t of each of the model's good bands. NULL when out of memory. */
static double *band_positions(const cbl_model *model, int bands, cbl_pool *pool)
{
    const int *places = cbl_model_band_places(model, pool);
    double *t = CBL_NEW(pool, double, bands), low = INFINITY, high = -INFINITY;
    if (pool->failed) return NULL;
    for (int b = 0; b < model->bands; b++) {
        if (places[b] < 0) continue;
        t[places[b]] = model->wavelengths ? model->wavelengths[b] : b;
        low = fmin(low, t[places[b]]);
        high = fmax(high, t[places[b]]);
    }
    for (int b = 0; b < bands; b++) t[b] = high > low ? (t[b] - low) / (high - low) : 0;
    return t;
}

/* Fills a row of `differences` for each of the `count` spectra in each light. */
static cbl_status simulate(double *differences, size_t count, cbl_pool *pool, const cbl_model *model,
                           const cbl_preprocessing *p, const cbl_patches *spectra, cbl_error *err)
{
    const size_t bands = p->bands;
    const double *t = band_positions(model, p->bands, pool);
    float *plain = CBL_NEW(pool, float, bands), *changed = CBL_NEW(pool, float, bands),
          *scratch = CBL_NEW(pool, float, bands);
    if (pool->failed) return cbl_out_of_memory(err);
    for (size_t i = 0; i < count; i++) {
        const float *x = spectra->items[(2 * i + 1) * spectra->count / (2 * count)].corner;
        memcpy(plain, x, bands * sizeof *x);
        cbl_preprocess_spectrum(p, plain, 1, scratch);
        for (int l = 0; l < CBL_COUNT(lights); l++) {
            for (size_t b = 0; b < bands; b++) {
                const double factor = 1 + lights[l].gain + lights[l].tilt * (2 * t[b] - 1) +
                                      lights[l].bend * (6 * t[b] * (t[b] - 1) + 1);
                changed[b] =
                    (float)(x[b] * factor + lights[l].haze * p->level * exp(-lights[l].decay * t[b]));
            }
            cbl_preprocess_spectrum(p, changed, 1, scratch);
            for (size_t b = 0; b < bands; b++) *differences++ = (changed[b] - plain[b]) / sqrt((double)count);
        }
    }
    return CBL_OK;
}

/* The leading eigenvectors of D D' combine the rows of D into a few that have nearly the same D'D. */
static cbl_status find_changes(cbl_nuisance *changes, cbl_pool *pool, cbl_pool *scratch, const cbl_job *job,
                               const cbl_model *model, const cbl_preprocessing *p, const cbl_patches *spectra,
                               cbl_error *err)
{
    const size_t count = CBL_MIN(SIMULATED_SPECTRA, spectra->count);
    const int rows = (int)count * CBL_COUNT(lights), kept = CBL_MIN(MAX_CHANGES, rows), bands = p->bands;
    double *differences = CBL_NEW(scratch, double, rows, bands), *gram = CBL_NEW(scratch, double, rows, rows);
    double *values = CBL_NEW(scratch, double, rows), *leading = CBL_NEW(scratch, double, kept, bands);
    float *result = CBL_NEW(pool, float, kept, bands);
    if (scratch->failed || !result) return cbl_out_of_memory(err);
    CBL_TRY(simulate(differences, count, scratch, model, p, spectra, err));
    cbl_matrix_product(job, gram, differences, differences, rows, bands, rows, true);
    CBL_TRY(cbl_symmetric_eigen(job, gram, rows, values, err));
    cbl_matrix_product(job, leading, gram, differences, kept, rows, bands, false);
    for (size_t i = 0; i < (size_t)kept * bands; i++) result[i] = (float)leading[i];
    *changes = (cbl_nuisance){kept, result};
    return CBL_OK;
}

cbl_status cbl_light_changes(cbl_nuisance *changes, cbl_pool *pool, const cbl_job *job,
                             const cbl_model *model, const cbl_preprocessing *preprocessing,
                             const cbl_samples *spectra, cbl_error *err)
{
    cbl_pool scratch = {0};
    const cbl_status status =
        find_changes(changes, pool, &scratch, job, model, preprocessing, &spectra->patches, err);
    cbl_pool_free(&scratch);
    return status;
}

static cbl_status preprocess_samples(cbl_samples *samples, cbl_pool *pool, const cbl_preprocessing *p,
                                     cbl_error *err)
{
    const size_t count = samples->patches.count, bands = p->bands;
    float *values = CBL_NEW(pool, float, count + 1, bands);
    cbl_patch *items = CBL_NEW(pool, cbl_patch, count);
    if (pool->failed) return cbl_out_of_memory(err);
    for (size_t i = 0; i < count; i++) {
        float *x = memcpy(values + i * bands, samples->patches.items[i].corner, bands * sizeof *x);
        cbl_preprocess_spectrum(p, x, 1, values + count * bands);
        items[i].corner = x;
    }
    samples->patches.items = items;
    return CBL_OK;
}

/* With R the changes and W the scatter within classes, the eigenvectors of R W^-1 R' combine the changes, and
 * its eigenvalues are their sizes. Sets *count to the number of large ones. */
static cbl_status find_large(double *combinations, int *count, cbl_pool *pool, const cbl_job *job,
                             cbl_nuisance changes, cbl_samples samples, cbl_error *err)
{
    const int n = changes.count;
    CBL_TRY(cbl_bin_nuisance(&changes, pool, samples.patches.channels, err));
    CBL_TRY(cbl_bin_samples(&samples, pool, err));
    const int bins = samples.patches.channels;
    cbl_scatter scatter;
    CBL_TRY(cbl_scatter_measure(&scatter, pool, job, &samples, &(cbl_scatter_request){.inputs = bins}, err));
    cbl_scatter_shrink(&scatter);
    double *scaled = CBL_NEW(pool, double, n, bins), *solved = CBL_NEW(pool, double, n, bins),
           sizes[MAX_CHANGES];
    if (pool->failed) return cbl_out_of_memory(err);
    for (int i = 0; i < n * bins; i++) solved[i] = scaled[i] = changes.rows[i] * scatter.scales[i % bins];
    *count = 0;
    if (!cbl_solve_positive(job, scatter.within, bins, solved, n)) return CBL_OK;
    cbl_matrix_product(job, combinations, scaled, solved, n, bins, n, true);
    CBL_TRY(cbl_symmetric_eigen(job, combinations, n, sizes, err));
    while (*count < CBL_MIN(n, bins / BANDS_PER_REMOVAL) && sizes[*count] > LARGE_CHANGE) ++*count;
    return CBL_OK;
}

static void measure_bands(float *centre, double *deviations, const cbl_patches *spectra)
{
    for (int b = 0; b < spectra->channels; b++) {
        double sum = 0, squares = 0;
        for (size_t i = 0; i < spectra->count; i++) sum += spectra->items[i].corner[b];
        const double mean = sum / (double)spectra->count;
        for (size_t i = 0; i < spectra->count; i++) squares += pow(spectra->items[i].corner[b] - mean, 2);
        centre[b] = (float)mean;
        deviations[b] = sqrt(squares / (double)spectra->count);
    }
}

/* The projection is orthogonal where each band has unit variance. */
static cbl_status store_removal(cbl_model *model, cbl_pool *pool, cbl_nuisance changes,
                                const double *combinations, int count, const cbl_patches *spectra,
                                cbl_error *err)
{
    const int bands = spectra->channels, dims[] = {count, bands};
    float *centre = cbl_archive_add(&model->state, "preprocess.centre", CBL_F32, 1, &bands);
    float *probes = cbl_archive_add(&model->state, "preprocess.probes", CBL_F32, 2, dims);
    float *directions = cbl_archive_add(&model->state, "preprocess.directions", CBL_F32, 2, dims);
    double *deviations = CBL_NEW(pool, double, bands), *basis = CBL_NEW(pool, double, count, bands);
    if (!centre || !probes || !directions || pool->failed) return cbl_out_of_memory(err);
    measure_bands(centre, deviations, spectra);
    for (size_t i = 0; i < (size_t)count; i++) {
        double *v = basis + i * bands;
        for (size_t j = 0; j < (size_t)changes.count; j++)
            for (int b = 0; b < bands; b++)
                if (deviations[b] > 1e-6)
                    v[b] += combinations[i * changes.count + j] * changes.rows[j * bands + b] / deviations[b];
        for (const double *u = basis; u < v; u += bands) cbl_add_multiple(v, u, -cbl_dot(u, v, bands), bands);
        const double norm = fmax(1e-30, sqrt(cbl_dot(v, v, bands)));
        for (int b = 0; b < bands; b++) {
            v[b] /= norm;
            probes[i * bands + b] = v[b] == 0 ? 0 : (float)(v[b] / deviations[b]);
            directions[i * bands + b] = (float)(v[b] * deviations[b]);
        }
    }
    return CBL_OK;
}

cbl_status cbl_light_remove(cbl_nuisance *changes, cbl_model *model, const cbl_job *job,
                            const cbl_preprocessing *preprocessing, const cbl_samples *spectra,
                            cbl_error *err)
{
    cbl_pool pool = {0};
    cbl_samples samples = *spectra;
    double combinations[MAX_CHANGES * MAX_CHANGES];
    int count = 0;
    cbl_status status = preprocess_samples(&samples, &pool, preprocessing, err);
    if (!status) status = find_large(combinations, &count, &pool, job, *changes, samples, err);
    if (!status && count)
        status = store_removal(model, &pool, *changes, combinations, count, &samples.patches, err);
    cbl_pool_free(&pool);
    *changes = (cbl_nuisance){0};
    return status;
}
