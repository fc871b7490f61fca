/* Brings a table to the bands of a cube, and applies the factor from units.c. A good band of the cube, at
 * wavelength t and of width w, is
 *
 *   the table's own band   if one lies at t, but for rounding;
 *   interpolated           linearly, if the table's good bands on either side of t are close together;
 *   the nearest band       if that lies within w / 2, as at the edge of a gap, or where the table is coarse;
 *   left out               otherwise.
 *
 * Where the table is finer than the cube, with two bands or more in each w, it is first averaged under a
 * Gaussian of that full width at half maximum, as the sensor would see it. Nothing is interpolated across a
 * bad band. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "classify/table/table.h"

/* The widest step to interpolate across: in nm, and in the table's usual steps. Water bands are wider. */
static const double MAX_GAP_NM = 25, MAX_GAP_STEPS = 3.5;
/* In nm: the rounding of a wavelength in a heading, and the largest width that a band's spacing implies. */
static const double ROUNDING = 0.5, MAX_SPACING = 20;
enum { MIN_SHARED_BANDS = 2 };

typedef struct {
    const cbl_table *table;
    const cbl_cube_info *cube;
    int *order;  /* the table's bands, by wavelength */
    double step; /* the median between them */
    bool is_same_sensor;
    float *terms; /* the weight of each of them, in that order, for the band in hand */
} resampler;

static double wavelength_at(const resampler *r, int place)
{
    return r->table->info.wavelengths[r->order[place]];
}

static bool is_good_at(const resampler *r, int place)
{
    return place >= 0 && place < r->table->info.bands && !cbl_band_is_bad(&r->table->info, r->order[place]);
}

static cbl_status find_step(resampler *r, cbl_pool *pool, cbl_error *err)
{
    const int count = r->table->info.bands - 1;
    double *steps = CBL_NEW(pool, double, count + 1);
    if (!steps) return cbl_out_of_memory(err);
    for (int i = 0; i < count; i++) steps[i] = wavelength_at(r, i + 1) - wavelength_at(r, i);
    qsort(steps, count, sizeof *steps, cbl_compare_reals);
    r->step = steps[count / 2];
    return CBL_OK;
}

/* Whether the cube's bands are a selection of the table's. Round wavelengths would agree by chance. */
static bool is_selection(const cbl_cube_info *cube, const cbl_cube_info *table)
{
    const double tolerance = 0.011;
    bool are_round = true;
    for (int b = 0; b < cube->bands; b++) {
        const double nm = cube->wavelengths[b];
        int own = 0;
        while (own < table->bands && fabs(table->wavelengths[own] - nm) > tolerance) own++;
        if (own == table->bands) return false;
        are_round &= fabs(remainder(nm, 0.5)) <= tolerance;
    }
    return !are_round;
}

/* The distance to the nearer of the bands that are stored beside it. */
static double spacing_at(const cbl_cube_info *cube, int band)
{
    double spacing = MAX_SPACING;
    for (int other = band - 1; other <= band + 1; other += 2) {
        if (other < 0 || other == cube->bands) continue;
        const double distance = fabs(cube->wavelengths[other] - cube->wavelengths[band]);
        if (distance > 0) spacing = fmin(spacing, distance);
    }
    return spacing;
}

static void average(const resampler *r, double nm, double width)
{
    const int bands = r->table->info.bands;
    double total = 0;
    for (int i = 0; i < bands; i++) {
        const double away = (wavelength_at(r, i) - nm) / width;
        if (!is_good_at(r, i) || fabs(away) > 1.5) continue;
        const double span = wavelength_at(r, CBL_MIN(i + 1, bands - 1)) - wavelength_at(r, CBL_MAX(i - 1, 0));
        total += r->terms[i] = (float)(exp2(-4 * away * away) * fmax(1e-6, fmin(span, 2 * r->step)));
    }
    for (int i = 0; i < bands; i++) r->terms[i] /= (float)total;
}

/* Fills the terms of one band of the cube. Returns false if the table does not cover it. */
static bool find_terms(const resampler *r, int band)
{
    const int bands = r->table->info.bands;
    const double nm = r->cube->wavelengths[band], spacing = spacing_at(r->cube, band);
    const double width = r->cube->fwhm ? r->cube->fwhm[band] : spacing;
    int above = 0;
    while (above < bands && wavelength_at(r, above) < nm) above++;
    const double up = is_good_at(r, above) ? wavelength_at(r, above) - nm : INFINITY;
    const double down = is_good_at(r, above - 1) ? nm - wavelength_at(r, above - 1) : INFINITY;
    const double nearest = fmin(up, down);
    const bool is_between = up + down <= fmin(MAX_GAP_NM, MAX_GAP_STEPS * r->step);
    if (!is_between && nearest > fmin(MAX_SPACING, fmax(width, spacing)) / 2) return false;

    const bool is_finer = (r->cube->fwhm ? 2 : 3) * r->step <= width && r->step < 0.75 * spacing;
    if (is_finer && !r->is_same_sensor && nearest <= width) {
        average(r, nm, width);
    } else if (is_between && nearest > fmin(ROUNDING, spacing / 4)) {
        r->terms[above] = (float)(down / (up + down));
        r->terms[above - 1] = 1 - r->terms[above];
    } else {
        r->terms[up <= down ? above : above - 1] = 1;
    }
    return true;
}

/* Whether the table's bands are the cube's, one for one. Without wavelengths, their number must do. */
static bool has_same_bands(const cbl_cube_info *table, const cbl_cube_info *cube)
{
    if (table->bands != cube->bands) return false;
    if (!table->wavelengths || !cube->wavelengths) return true;
    for (int b = 0; b < cube->bands; b++)
        if (fabs(table->wavelengths[b] - cube->wavelengths[b]) > fmin(ROUNDING, spacing_at(cube, b) / 2))
            return false;
    return true;
}

static cbl_status resample_bands(float *values, bool *bad, const cbl_table *table, cbl_pool *pool,
                                 const cbl_cube_info *cube, cbl_error *err)
{
    const size_t from = table->info.bands, to = cube->bands;
    resampler r = {.table = table,
                   .cube = cube,
                   .order = cbl_bands_by_wavelength(table->info.wavelengths, table->info.bands, pool),
                   .is_same_sensor = is_selection(cube, &table->info),
                   .terms = CBL_NEW(pool, float, from)};
    if (pool->failed) return cbl_out_of_memory(err);
    CBL_TRY(find_step(&r, pool, err));
    for (int b = 0; b < cube->bands; b++) {
        memset(r.terms, 0, from * sizeof *r.terms);
        if ((bad[b] = cbl_band_is_bad(cube, b) || !find_terms(&r, b))) continue;
        for (size_t place = 0; place < from; place++) {
            if (r.terms[place] == 0) continue;
            for (size_t i = 0; i < (size_t)table->info.rows; i++)
                values[i * to + b] += r.terms[place] * table->values[i * from + r.order[place]];
        }
    }
    return CBL_OK;
}

static void find_range(double range[2], const cbl_cube_info *info)
{
    range[0] = INFINITY;
    range[1] = 0;
    for (int b = 0; b < info->bands; b++) {
        if (cbl_band_is_bad(info, b)) continue;
        range[0] = fmin(range[0], info->wavelengths[b]);
        range[1] = fmax(range[1], info->wavelengths[b]);
    }
}

static cbl_status refuse(const cbl_table *table, const cbl_source *cube, cbl_error *err)
{
    if (table->info.wavelengths && cube->info.wavelengths) {
        double ours[2], theirs[2];
        find_range(ours, &table->info);
        find_range(theirs, &cube->info);
        return cbl_fail(err, CBL_ERR_INPUT,
                        "the spectra of %s (%g to %g nm) and %s (%g to %g nm) have too few good bands in "
                        "common; check the wavelengths and their units",
                        table->name, ours[0], ours[1], cube->name, theirs[0], theirs[1]);
    }
    if (table->info.bands == cube->info.bands)
        return cbl_fail(err, CBL_ERR_INPUT, "%s and %s have too few good bands in common", table->name,
                        cube->name);
    return cbl_fail(err, CBL_ERR_INPUT,
                    "%s has %d bands, but the spectra of %s have %d; to match them by wavelength, %s",
                    cube->name, cube->info.bands, table->name, table->info.bands,
                    table->info.wavelengths ? "give --wavelength-file" : "train on spectra with wavelengths");
}

static void report(const cbl_table *resampled, const cbl_job *job, const char *cube, int shared)
{
    double range[2];
    if (!resampled->info.wavelengths) return;
    find_range(range, &resampled->info);
    cbl_notice(job, "the spectra of %s are fitted on the %d bands that they share with %s (%g to %g nm)",
               resampled->name, shared, cube, range[0], range[1]);
}

cbl_status cbl_table_resample(cbl_table *table, cbl_pool *pool, cbl_job *job, cbl_source *cube,
                              cbl_error *err)
{
    const cbl_cube_info *info = &cube->info;
    const bool is_same = has_same_bands(&table->info, info);
    if (!is_same && !(table->info.wavelengths && info->wavelengths)) return refuse(table, cube, err);
    const size_t size = (size_t)table->info.rows * info->bands;
    CBL_TRY(cbl_hold_memory(job, pool, (double)(size * sizeof(float)), "the spectra", err));
    float *values = CBL_NEW(pool, float, size);
    bool *bad = CBL_NEW(pool, bool, info->bands);
    int *shared = CBL_NEW(pool, int, info->bands), count = 0;
    if (pool->failed) return cbl_out_of_memory(err);
    bool keeps_bands = is_same;
    if (is_same) {
        memcpy(values, table->values, size * sizeof *values);
        for (int b = 0; b < info->bands; b++) {
            bad[b] = cbl_band_is_bad(info, b) || cbl_band_is_bad(&table->info, b);
            keeps_bands &= bad[b] == cbl_band_is_bad(&table->info, b);
        }
    } else {
        CBL_TRY(resample_bands(values, bad, table, pool, info, err));
    }
    for (int b = 0; b < info->bands; b++)
        if (!bad[b]) shared[count++] = b;
    if (!keeps_bands && count < MIN_SHARED_BANDS) return refuse(table, cube, err);

    cbl_table resampled = *table;
    resampled.values = values;
    resampled.info.bands = info->bands;
    resampled.info.bad_bands = bad;
    if (!is_same) resampled.info.wavelengths = info->wavelengths;
    double factor;
    CBL_TRY(cbl_table_units_factor(&factor, &resampled, cube, shared, count, err));
    if (keeps_bands && factor == 1) return CBL_OK;
    if (!keeps_bands) report(&resampled, job, cube->name, count);
    if (factor != 1)
        cbl_notice(job, "the spectra of %s are %s by %g, to match the units of %s", table->name,
                   factor > 1 ? "multiplied" : "divided", fmax(factor, 1 / factor), cube->name);
    for (size_t i = 0; i < size; i++) values[i] = (float)(values[i] * factor);
    *table = resampled;
    return CBL_OK;
}
