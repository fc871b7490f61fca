/* A pixel is valid only if all of its good bands are, so one dead element of the detector would mask a whole
 * column of the cube. To lose as little as possible, parts without signal are excluded from the largest to
 * the smallest: first bands, then columns, then single elements. */
#include "io/calibration/flat_field.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "io/text/text.h"
#include "io/visit.h"

/* These thresholds are rules of thumb. */

/* A band has no signal unless white - dark exceeds this multiple of the dark frame's noise. */
static const double MIN_SNR = 3;
/* It must also exceed this share of the brightest band's signal, which is four counts of a 12-bit camera. */
static const double MIN_BAND_SIGNAL = 0.001;
/* An element is dead below this share of its band's signal, which is far below any vignetting. */
static const double MIN_ELEMENT_SIGNAL = 0.02;
/* A band is bad if it is dead in more than this share of the live columns, and in more than this many. */
static const double MAX_DEAD_SHARE = 0.1, MAX_DEAD_COUNT = 2;
/* A column with dead elements is masked. If that would take more than this share of the live columns, and
 * more than this many, the elements are interpolated instead. */
static const double MAX_INCOMPLETE_SHARE = 0.25, MAX_INCOMPLETE_COUNT = 4;

typedef struct {
    cbl_calibration *calibration;
    cbl_frame dark, white; /* `means` is NULL for a frame that was not given */
    bool *newly_bad;       /* the bands that calibration makes bad */
    int dead_columns, incomplete_columns;
    cbl_pool pool;
} fit_state;

static float *signals_of(const cbl_calibration *c, int col)
{
    return c->signals + (size_t)col * c->bands;
}

static void subtract_frames(const fit_state *f)
{
    const cbl_calibration *c = f->calibration;
    for (int col = 0; col < c->cols; col++)
        for (int b = 0; b < c->bands; b++) {
            double dark = f->dark.means ? cbl_frame_mean(&f->dark, col, b) : 0;
            double white = f->white.means ? cbl_frame_mean(&f->white, col, b) : dark + 1;
            c->darks[(size_t)col * c->bands + b] = (float)dark;
            signals_of(c, col)[b] = (float)(white - dark);
        }
}

static void flag_bad_band(const fit_state *f, int band)
{
    f->newly_bad[band] = f->newly_bad[band] || !f->calibration->bad_bands[band];
    f->calibration->bad_bands[band] = true;
}

/* Flags the bands without signal, and marks dead elements with NaN. A band's typical signal is the upper
 * quartile of its columns, because the white reference may not span the swath. */
static cbl_status find_weak_signals(fit_state *f, cbl_error *err)
{
    const cbl_calibration *c = f->calibration;
    double *typical = CBL_NEW(&f->pool, double, c->bands), *sorted = CBL_NEW(&f->pool, double, c->cols);
    if (f->pool.failed) return cbl_out_of_memory(err);
    double brightest = 0;
    for (int b = 0; b < c->bands; b++) {
        for (int col = 0; col < c->cols; col++) sorted[col] = fmax(signals_of(c, col)[b], 0);
        qsort(sorted, c->cols, sizeof *sorted, cbl_compare_reals);
        typical[b] = sorted[3 * c->cols / 4];
        if (!c->bad_bands[b]) brightest = fmax(brightest, typical[b]);
    }
    for (int b = 0; b < c->bands; b++) {
        double noise = f->dark.means && f->white.means ? f->dark.noise[b] : 0;
        bool has_signal = typical[b] > fmax(MIN_SNR * noise, MIN_BAND_SIGNAL * brightest);
        if (!has_signal) flag_bad_band(f, b);
        for (int col = 0; col < c->cols; col++)
            if (!has_signal || signals_of(c, col)[b] <= MIN_ELEMENT_SIGNAL * typical[b])
                signals_of(c, col)[b] = NAN;
    }
    return CBL_OK;
}

static int dead_in_column(const cbl_calibration *c, int col)
{
    int dead = 0;
    for (int b = 0; b < c->bands; b++) dead += !c->bad_bands[b] && isnan(signals_of(c, col)[b]);
    return dead;
}

static int good_bands(const cbl_calibration *c)
{
    int good = 0;
    for (int b = 0; b < c->bands; b++) good += !c->bad_bands[b];
    return good;
}

static void resolve_dead_elements(fit_state *f)
{
    cbl_calibration *c = f->calibration;
    const int good = good_bands(c);
    for (int col = 0; col < c->cols; col++) {
        if (2 * dead_in_column(c, col) <= good) continue;
        for (int b = 0; b < c->bands; b++) signals_of(c, col)[b] = NAN;
        f->dead_columns++;
    }
    const int live = c->cols - f->dead_columns;
    for (int b = 0; b < c->bands; b++) {
        int dead = -f->dead_columns;
        for (int col = 0; col < c->cols; col++) dead += isnan(signals_of(c, col)[b]) != 0;
        if (dead > fmax(MAX_DEAD_COUNT, MAX_DEAD_SHARE * live)) flag_bad_band(f, b);
    }
    for (int col = 0; col < c->cols; col++) f->incomplete_columns += dead_in_column(c, col) > 0;
    f->incomplete_columns -= f->dead_columns;
    c->interpolates = f->incomplete_columns > fmax(MAX_INCOMPLETE_COUNT, MAX_INCOMPLETE_SHARE * live);
}

static cbl_status report(fit_state *f, const char *cube, const cbl_job *job, cbl_error *err)
{
    const cbl_calibration *c = f->calibration;
    if (!good_bands(c) || f->dead_columns == c->cols)
        return cbl_fail(
            err, CBL_ERR_INPUT,
            "cannot calibrate %s: the white frame is saturated, or no brighter than the dark one, "
            "in every band; check that --dark and --white are not swapped",
            cube);
    const char *newly_bad = cbl_format_bands(f->newly_bad, c->bands, &f->pool);
    if (!newly_bad) return cbl_out_of_memory(err);
    if (*newly_bad)
        cbl_notice(job, "%s: bands whose reference frames are saturated or have no signal count as bad: %s",
                   cube, newly_bad);
    if (c->interpolates)
        cbl_notice(
            job,
            "%s: %d of its %d columns have dead or saturated elements, which are interpolated from the "
            "bands beside them",
            cube, f->incomplete_columns, c->cols);
    int masked = f->dead_columns + (c->interpolates ? 0 : f->incomplete_columns);
    if (masked)
        cbl_notice(
            job,
            "%s: %d of its %d columns are masked, where the reference frames are saturated or have no signal",
            cube, masked, c->cols);
    bool saturates = false;
    for (int b = 0; b < c->bands; b++) saturates = saturates || isfinite(c->saturation_levels[b]);
    if (saturates) cbl_notice(job, "%s: values at the detector's full scale are masked as saturated", cube);
    return CBL_OK;
}

static cbl_status fit(fit_state *f, cbl_pool *pool, cbl_reader *cube, cbl_reader *dark, cbl_reader *white,
                      const cbl_job *job, cbl_error *err)
{
    cbl_calibration *c = f->calibration;
    const cbl_cube_info *info = &cube->source.info;
    if (dark) CBL_TRY(cbl_check_frame(dark, cube, job, err));
    if (white) CBL_TRY(cbl_check_frame(white, cube, job, err));
    *c = (cbl_calibration){.bands = info->bands,
                           .saturation_levels = CBL_NEW(pool, float, info->bands),
                           .maxima = CBL_NEW(pool, cbl_band_maximum, info->bands),
                           .bad_bands = CBL_NEW(pool, bool, info->bands)};
    if (pool->failed) return cbl_out_of_memory(err);
    CBL_TRY(cbl_visit_values(&cube->source, job, cbl_update_band_maxima, c->maxima, err));
    if (white) CBL_TRY(cbl_visit_values(&white->source, job, cbl_update_band_maxima, c->maxima, err));
    cbl_set_saturation_levels(c->saturation_levels, c->maxima, cube);
    if (dark) CBL_TRY(cbl_average_frame(&f->dark, &dark->source, c->saturation_levels, job, &f->pool, err));
    if (white)
        CBL_TRY(cbl_average_frame(&f->white, &white->source, c->saturation_levels, job, &f->pool, err));

    c->cols = CBL_MAX(f->dark.cols, f->white.cols);
    c->darks = CBL_NEW(pool, float, c->cols, c->bands);
    c->signals = CBL_NEW(pool, float, c->cols, c->bands);
    f->newly_bad = CBL_NEW(&f->pool, bool, c->bands);
    if (pool->failed || f->pool.failed) return cbl_out_of_memory(err);
    for (int b = 0; b < c->bands; b++) c->bad_bands[b] = cbl_band_is_bad(info, b);
    subtract_frames(f);
    CBL_TRY(find_weak_signals(f, err));
    resolve_dead_elements(f);
    CBL_TRY(report(f, cube->source.name, job, err));
    if (good_bands(c) == c->bands) c->bad_bands = NULL;
    return CBL_OK;
}

cbl_status cbl_calibration_fit(cbl_calibration *calibration, cbl_pool *pool, cbl_reader *cube,
                               cbl_reader *dark, cbl_reader *white, const cbl_job *job, cbl_error *err)
{
    fit_state f = {.calibration = calibration};
    cbl_status status = fit(&f, pool, cube, dark, white, job, err);
    cbl_pool_free(&f.pool);
    return status;
}

/* Fills each run of dead elements linearly from the live ones around it, or from the one at an end. */
static void interpolate_dead_elements(const cbl_calibration *c, const float *signals, float *spectrum)
{
    for (int last = -1, next = 0; next <= c->bands; next++) {
        if (next < c->bands && (isnan(signals[next]) || (c->bad_bands && c->bad_bands[next]))) continue;
        if (last < 0 && next == c->bands) return;
        for (int b = last + 1; b < next; b++) {
            if (c->bad_bands && c->bad_bands[b]) continue;
            float from = spectrum[last < 0 ? next : last], to = spectrum[next == c->bands ? last : next];
            float share = (float)(b - last) / (float)(next - last);
            spectrum[b] = (1 - share) * from + share * to;
        }
        last = next;
    }
}

void cbl_calibration_apply(const cbl_calibration *calibration, cbl_tile *tile)
{
    const cbl_calibration *c = calibration;
    const cbl_window w = tile->window;
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++) {
            const size_t first = c->cols == 1 ? 0 : (size_t)col * c->bands;
            const float *darks = c->darks + first, *signals = c->signals + first;
            float *spectrum = cbl_tile_pixel(tile, row, col);
#pragma omp simd
            for (int b = 0; b < c->bands; b++) {
                float value = (spectrum[b] - darks[b]) / signals[b];
                bool is_valid = (spectrum[b] < c->saturation_levels[b]) & (fabsf(value) <= FLT_MAX);
                spectrum[b] = is_valid ? value : NAN;
            }
            if (c->interpolates) interpolate_dead_elements(c, signals, spectrum);
        }
}
