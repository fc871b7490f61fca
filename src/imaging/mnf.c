/* With W whitening the spectra, and N the covariance of the noise, the axes are V W, where V holds the
 * eigenvectors of W N W'. So nothing inverts N, which may be singular or zero. */
#include "imaging/mnf.h"

#include <math.h>

#include "base/random.h"
#include "cube/tiling.h"
#include "imaging/covariance.h"
#include "linalg/linalg.h"

enum { WANTED_PIXELS = 1 << 18, MIN_PIXELS = WANTED_PIXELS / 16 };
/* A direction with less than this fraction of the largest variance is only rounding error, and is dropped. */
static const double MIN_EIGENVALUE = 1e-9;
/* Every band is taken to have at least this fraction of its variance as noise. */
static const double MIN_NOISE = 1e-7;

typedef struct {
    cbl_covariance spectra, differences;
    double limit, share; /* `share` is the fraction of the pixels that is sampled */
    float *difference;
} statistics;

/* Returns a pixel's spectrum, or NULL if it is outside the tile, invalid or beyond the limit. */
static const float *usable(const statistics *s, const cbl_tile *tile, int row, int col)
{
    const cbl_window w = tile->window;
    if (row == w.row + w.rows || col == w.col + w.cols || !tile->valid[cbl_tile_index(tile, row, col)])
        return NULL;
    const float *spectrum = cbl_tile_pixel(tile, row, col);
    return cbl_peak(spectrum, tile->bands, s->spectra.ignored) > s->limit ? NULL : spectrum;
}

static void add_difference(statistics *s, const cbl_tile *tile, const float *spectrum, int row, int col)
{
    const float *neighbour = usable(s, tile, row, col);
    if (!neighbour) return;
    for (int b = 0; b < tile->bands; b++)
        s->difference[b] = neighbour[b] / 2 - spectrum[b] / 2; /* cannot overflow */
    cbl_covariance_add(&s->differences, s->difference);
}

static cbl_status add_tile(void *context, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *err)
{
    (void)out, (void)err;
    statistics *s = context;
    for (int row = core.row; row < core.row + core.rows; row++) {
        for (int col = core.col; col < core.col + core.cols; col++) {
            cbl_random random = cbl_random_stream(row, col);
            const float *spectrum = cbl_random_uniform(&random) < s->share ? usable(s, in, row, col) : NULL;
            if (!spectrum) continue;
            cbl_covariance_add(&s->spectra, spectrum);
            add_difference(s, in, spectrum, row + 1, col);
            add_difference(s, in, spectrum, row, col + 1);
        }
    }
    return CBL_OK;
}

static cbl_status accumulate(statistics *s, cbl_pool *pool, const cbl_job *job, cbl_source *const *sources,
                             int count, cbl_error *err)
{
    const cbl_cube_info *info = &sources[0]->info;
    CBL_TRY(cbl_covariance_start(&s->spectra, pool, job, info->bands, info->bad_bands, err));
    CBL_TRY(cbl_covariance_start(&s->differences, pool, job, info->bands, info->bad_bands, err));
    s->difference = CBL_NEW(pool, float, info->bands);
    if (!s->difference) return cbl_out_of_memory(err);
    const cbl_tiling tiling = {
        .task = "measuring signal and noise", .margin = 1, .process = add_tile, .context = s};
    for (int i = 0; i < count; i++) CBL_TRY(cbl_run_tiles(job, sources[i], NULL, &tiling, err));
    cbl_covariance_finish(&s->spectra);
    cbl_covariance_finish(&s->differences);
    return CBL_OK;
}

/* Divides entry (a, b) by the deviations of bands a and b. */
static void standardise(double *matrix, const double *deviations, size_t bands)
{
    for (size_t a = 0; a < bands; a++)
        for (size_t b = 0; b < bands; b++)
            matrix[a * bands + b] = deviations[a] > 0 && deviations[b] > 0
                                        ? matrix[a * bands + b] / deviations[a] / deviations[b]
                                        : 0;
}

static cbl_status solve(cbl_mnf *mnf, cbl_pool *pool, const cbl_job *job, const statistics *s,
                        cbl_nuisance nuisance, cbl_error *err)
{
    const size_t bands = mnf->bands;
    double *whitening = s->spectra.matrix, *noise = s->differences.matrix, *values = mnf->noise_fractions;
    for (size_t b = 0; b < bands; b++) mnf->deviations[b] = sqrt(fmax(0, whitening[b * bands + b]));
    standardise(whitening, mnf->deviations, bands);
    CBL_TRY(cbl_symmetric_eigen(job, whitening, mnf->bands, values, err));
    for (; mnf->count < mnf->bands && values[mnf->count] > MIN_EIGENVALUE * values[0]; mnf->count++)
        for (size_t b = 0; b < bands; b++) whitening[mnf->count * bands + b] /= sqrt(values[mnf->count]);
    if (!mnf->count) return CBL_OK;

    /* The differences were halved, so the noise is twice their covariance. Negating it makes the solver,
     * which sorts by falling eigenvalue, put the least noise first. */
    for (size_t i = 0; i < bands * bands; i++) noise[i] *= 2;
    cbl_nuisance_add_to(noise, nuisance, bands, NULL);
    standardise(noise, mnf->deviations, bands);
    for (size_t i = 0; i < bands * bands; i++) noise[i] = -noise[i] - (i % (bands + 1) ? 0 : MIN_NOISE);
    double *rotation = CBL_NEW(pool, double, mnf->count, mnf->count);
    if (!rotation) return cbl_out_of_memory(err);
    cbl_matrix_product(job, mnf->axes, whitening, noise, mnf->count, mnf->bands, mnf->bands, false);
    cbl_matrix_product(job, rotation, mnf->axes, whitening, mnf->count, mnf->bands, mnf->count, true);
    CBL_TRY(cbl_symmetric_eigen(job, rotation, mnf->count, values, err));
    cbl_matrix_product(job, mnf->axes, rotation, whitening, mnf->count, mnf->count, mnf->bands, false);
    for (int k = 0; k < mnf->count; k++) {
        values[k] = -values[k];
        double *axis = mnf->axes + k * bands;
        for (size_t b = 0; b < bands; b++)
            axis[b] = mnf->deviations[b] > 0 ? axis[b] / mnf->deviations[b] : 0;
        cbl_make_largest_positive(axis, bands);
    }
    return CBL_OK;
}

cbl_status cbl_mnf_fit(cbl_mnf *mnf, cbl_pool *pool, const cbl_job *job, cbl_source *const *sources,
                       int count, double limit, cbl_nuisance nuisance, cbl_error *err)
{
    const int bands = sources[0]->info.bands;
    CBL_TRY(cbl_require_memory(job, 6.0 * (double)cbl_covariance_bytes(bands), "the covariance of the bands",
                               err));
    double pixels = 0;
    for (int i = 0; i < count; i++) pixels += (double)cbl_window_pixels(cbl_whole_window(&sources[i]->info));
    statistics s = {.limit = limit, .share = WANTED_PIXELS / pixels};
    CBL_TRY(accumulate(&s, pool, job, sources, count, err));
    if (s.share < 1 && s.spectra.count < MIN_PIXELS) { /* most pixels have no data */
        s.share *= WANTED_PIXELS / (s.spectra.count + 1);
        CBL_TRY(accumulate(&s, pool, job, sources, count, err));
    }
    if (s.spectra.count == 0)
        return cbl_fail(err, CBL_ERR_INPUT, "%s has no pixel with data in every good band", sources[0]->name);
    *mnf = (cbl_mnf){.bands = bands,
                     .count = 0,
                     .mean = s.spectra.mean,
                     .deviations = CBL_NEW(pool, double, bands),
                     .axes = CBL_NEW(pool, double, bands, bands),
                     .noise_fractions = CBL_NEW(pool, double, bands)};
    return pool->failed ? cbl_out_of_memory(err) : solve(mnf, pool, job, &s, nuisance, err);
}
