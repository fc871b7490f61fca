/* Both tests regress the observed change in L, the logarithm of the mean spectrum, on a predicted one:
 *
 *   shift   A band that has moved by s nm changes by about s L'.
 *   blur    Interpolating to the cube's wavelengths and back fills narrow absorptions. Those mostly come from
 *           the air, the lamp or the sensor, and so are alike in every pixel. A gain for each band undoes it.
 *
 * Another scene changes L too, but smoothly, and so little from one band to the next. The steps y of the
 * change that is observed are therefore regressed on the steps x of the predicted one:
 *
 *     share = sum x y / sum x x.
 *
 * Its standard error is widened by sqrt((1 + r) / (1 - r)), where r is the product of the correlations
 * between neighbours of x and of the residuals; it is large for smooth spectra.
 *
 * The blur is mispredicted in deep absorptions and where spectrometers meet. Where it is plainly there, a
 * band that still stands far out from its neighbours is therefore levelled with them. */
#include "model/shift.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"

enum { MIN_STEPS = 12, STANDARD_ERRORS = 2, SPIKE_REACH = 3 };
static const double max_blur = 1.5; /* as a share */
static const double min_spike = 9;  /* in median steps of the residuals: six standard deviations */

/* Of one band's logarithm. Not finite where it is unknown. */
typedef struct {
    double predicted, observed;
} change;

typedef change change_of(const cbl_shift *shift, int band);

/* The nearest band stored next to `band` whose wavelength lies in `direction`, or NULL. */
static const cbl_shifted_band *neighbour(const cbl_shift *shift, int band, double direction)
{
    const cbl_shifted_band *found = NULL;
    double nearest = shift->widest_step;
    for (int other = band - 1; other <= band + 1; other += 2) {
        if (other < 0 || other == shift->count) continue;
        const double step = shift->bands[other].wavelength - shift->bands[band].wavelength;
        if (step * direction <= 0 || fabs(step) > nearest) continue;
        nearest = fabs(step);
        found = &shift->bands[other];
    }
    return found;
}

/* The slope is central: a one-sided one would mistake blur for a shift. */
static change change_by_shift(const cbl_shift *shift, int band)
{
    const cbl_shifted_band *own = &shift->bands[band];
    const cbl_shifted_band *below = neighbour(shift, band, -1), *above = neighbour(shift, band, 1);
    if (!below || !above) return (change){NAN, NAN};
    const double slope = log(above->mean / below->mean) / (above->wavelength - below->wavelength);
    return (change){(own->cube_wavelengths[0] - own->wavelength) * slope,
                    log(own->cube_means[0] / own->mean)};
}

static change change_by_blur(const cbl_shift *shift, int band)
{
    const cbl_shifted_band *own = &shift->bands[band];
    double predicted = own->mean, observed = 0;
    for (int i = 0; i < 2; i++) {
        const double away = own->cube_wavelengths[i] - own->wavelength;
        const cbl_shifted_band *other = neighbour(shift, band, away);
        if (other)
            predicted += own->weights[i] * (other->mean - own->mean) *
                         fmin(away / (other->wavelength - own->wavelength), 1);
        observed += own->weights[i] * own->cube_means[i];
    }
    return (change){log(predicted / own->mean), log(observed / own->mean)};
}

/* From the band before; zeros where either is unknown. */
static change step_to(const cbl_shift *shift, change_of *model, int band)
{
    const change before = model(shift, band - 1), own = model(shift, band);
    const change step = {own.predicted - before.predicted, own.observed - before.observed};
    return isfinite(step.predicted + step.observed) ? step : (change){0};
}

/* Returns the share. Its `uncertainty` is infinite where there is too little to go by. */
static double fit_share(double *uncertainty, const cbl_shift *shift, change_of *model)
{
    double xx = 0, xy = 0;
    int steps = 0;
    for (int b = 1; b < shift->count; b++) {
        const change step = step_to(shift, model, b);
        xx += step.predicted * step.predicted;
        xy += step.predicted * step.observed;
        steps += step.predicted != 0;
    }
    *uncertainty = INFINITY;
    if (steps < MIN_STEPS) return 0;

    const double share = xy / xx;
    double squares = 0, lagged = 0, lagged_x = 0, last = 0, last_x = 0;
    for (int b = 1; b < shift->count; b++) {
        const change step = step_to(shift, model, b);
        const double residual = step.observed - share * step.predicted;
        squares += residual * residual;
        lagged += residual * last;
        lagged_x += step.predicted * last_x;
        last = residual;
        last_x = step.predicted;
    }
    const double r = lagged * lagged_x > 0 ? lagged / squares * lagged_x / xx : 0;
    *uncertainty = STANDARD_ERRORS * sqrt(squares / (steps - 1) / xx * (1 + r) / (1 - r));
    return share;
}

bool cbl_shift_is_only_in_header(const cbl_shift *shift)
{
    double uncertainty;
    const double share = fit_share(&uncertainty, shift, change_by_shift);
    return fabs(share) + uncertainty < 0.5;
}

/* Sorts the values. */
static double median_of(double *values, int count)
{
    qsort(values, count, sizeof *values, cbl_compare_reals);
    return count ? values[count / 2] : 0;
}

/* How far a band's residual stands out from those around it. */
static double spike_at(const double *residuals, int count, int band)
{
    double around[2 * SPIKE_REACH + 1];
    int found = 0;
    for (int b = CBL_MAX(band - SPIKE_REACH, 0); b <= band + SPIKE_REACH && b < count; b++)
        if (isfinite(residuals[b])) around[found++] = residuals[b];
    return residuals[band] - median_of(around, found);
}

double *cbl_shift_gains(const cbl_shift *shift, cbl_pool *pool)
{
    const int count = shift->count;
    double *gains = CBL_NEW(pool, double, count), *residuals = CBL_NEW(pool, double, count);
    double *steps = CBL_NEW(pool, double, count), uncertainty;
    if (pool->failed) return NULL;
    for (int b = 0; b < count; b++) gains[b] = 1;
    const double share = fmin(fit_share(&uncertainty, shift, change_by_blur), max_blur);
    if (!(share > uncertainty)) return gains;

    int known = 0;
    for (int b = 0; b < count; b++) {
        const change blur = change_by_blur(shift, b);
        residuals[b] = blur.observed - share * blur.predicted;
        if (!isfinite(residuals[b])) continue;
        gains[b] = exp(-share * blur.predicted);
        if (b > 0 && isfinite(residuals[b - 1])) steps[known++] = fabs(residuals[b] - residuals[b - 1]);
    }
    const double usual = median_of(steps, known);
    for (int b = 0; b < count; b++) {
        const double spike = spike_at(residuals, count, b);
        if (isfinite(spike) && fabs(spike) > min_spike * usual) gains[b] *= exp(-spike);
    }
    return gains;
}
