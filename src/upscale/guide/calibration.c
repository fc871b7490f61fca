#include "upscale/guide/calibration.h"

#include "base/numbers.h"
#include "upscale/guide/agreement.h"
#include "upscale/guide/merged_bands.h"

enum {
    MARGIN = 3, /* that the widest blur reads from a pixel inside a window, in the cube's pixels */
    MIN_PIXELS = 64,
    PIXELS_PER_BAND = 40,
};
static const double finest_step = 0.01;                /* of a blur's width, in fine pixels */
static const double min_sigma = 0.15, max_sigma = 1.1; /* in the cube's pixels */
/* A misfit is clearly lower if it falls by min_improvement + chance_improvement / pixels. */
static const double min_improvement = 0.02, chance_improvement = 40;

typedef struct {
    cbl_blur blur;
    cbl_agreement agreement;
} trial;

typedef struct {
    cbl_registration *registration;
    cbl_source *cube;    /* with merged bands */
    cbl_source *aligned; /* with its tone curve left as it is */
    cbl_pair_sample sample;
    cbl_tile linear[CBL_MAX_PAIR_WINDOWS]; /* the sample's guide, under the tone that is being tried */
    cbl_comparison comparison;
    cbl_pool pool;
} calibration;

static cbl_status score(calibration *c, trial *t, cbl_error *err)
{
    const cbl_filter blur = cbl_filter_of_blur(t->blur, c->registration->placement.scale);
    return cbl_compare_reduced(&t->agreement, &c->comparison, c->linear, &blur, err);
}

/* The misfit is twice a log-likelihood for each pixel. A few edges carry most of it, so the threshold is far
 * above that of a likelihood-ratio test. */
static bool is_clearly_better(const trial *t, const trial *other)
{
    return other->agreement.misfit - t->agreement.misfit >
           min_improvement + chance_improvement / t->agreement.pixels;
}

/* Searches for the best Gaussian from the width `sigma`. The step halves whenever neither way helps. */
static cbl_status fit_gaussian(calibration *c, trial *best, double *sigma, double step, cbl_error *err)
{
    const int scale = c->registration->placement.scale;
    while (step >= finest_step) {
        bool moved = false;
        for (int way = 0; way < 2 && !moved; way++) {
            const double width = *sigma + (way ? step : -step);
            if (width < min_sigma * scale || width > max_sigma * scale) continue;
            trial t = {.blur = cbl_rounded_gaussian(width)};
            CBL_TRY(score(c, &t, err));
            moved = t.agreement.misfit < best->agreement.misfit;
            if (moved) *best = t, *sigma = width;
        }
        if (!moved) step /= 2;
    }
    return CBL_OK;
}

static void set_tone(calibration *c, cbl_tone tone)
{
    c->registration->placement.tone = tone;
    for (int s = 0; s < c->sample.count; s++)
        cbl_linearise(&c->registration->placement, c->sample.guide[s].values, c->linear[s].values,
                      cbl_value_count(&c->linear[s]));
}

/* The value of white in a photograph with the sample's values: 1, 255 or 65535. It is 0 if they cannot be a
 * photograph's. Interpolation overshoots a little at both ends. */
static double find_white(const cbl_pair_sample *sample)
{
    static const double whites[] = {1, UINT8_MAX, UINT16_MAX}, overshoot = 0.3;
    float min = 0, max = 0;
    for (int s = 0; s < sample->count; s++)
        for (size_t i = 0; i < cbl_value_count(&sample->guide[s]); i++) {
            float value = sample->guide[s].values[i];
            if (value < min) min = value;
            if (value > max) max = value;
        }
    for (int i = 0; i < CBL_COUNT(whites); i++)
        if (min >= -overshoot * max && max <= (1 + overshoot) * whites[i]) return whites[i];
    return 0;
}

static cbl_status choose_tone(calibration *c, trial *best, cbl_error *err)
{
    cbl_tone chosen = CBL_TONE_LINEAR;
    c->registration->placement.white = find_white(&c->sample);
    if (c->registration->placement.white == 0) return CBL_OK;
    for (cbl_tone tone = CBL_TONE_SRGB; tone < CBL_TONE_COUNT; tone++) {
        trial t = *best;
        set_tone(c, tone);
        CBL_TRY(score(c, &t, err));
        if (is_clearly_better(&t, best)) *best = t, chosen = tone;
    }
    set_tone(c, chosen);
    return CBL_OK;
}

/* Bicubic or the box wins if it is clearly better than the fitted Gaussian. The default blur wins unless it
 * is clearly worse. */
static cbl_status try_named_blurs(calibration *c, trial *best, cbl_error *err)
{
    static const cbl_blur_kind kinds[] = {CBL_BLUR_BICUBIC, CBL_BLUR_BOX, CBL_BLUR_GAUSS};
    for (int i = 0; i < CBL_COUNT(kinds); i++) {
        trial t = {.blur.kind = kinds[i]};
        CBL_TRY(score(c, &t, err));
        if (kinds[i] == CBL_BLUR_GAUSS ? !is_clearly_better(best, &t) : is_clearly_better(&t, best))
            *best = t;
    }
    return CBL_OK;
}

static cbl_status fit(calibration *c, cbl_error *err)
{
    cbl_registration *r = c->registration;
    const int scale = r->placement.scale;
    double sigma = cbl_default_sigma(scale);
    /* Trials are comparable only on the same pixels. So those that a wide blur loses to gaps and edges are
     * left out of all. */
    CBL_TRY(score(c, &(trial){.blur = cbl_rounded_gaussian(2 * sigma)}, err));
    cbl_comparison_exclude(&c->comparison);
    trial best = {0};
    CBL_TRY(score(c, &best, err));
    if (best.agreement.pixels < MIN_PIXELS || !best.agreement.cube_varies) return CBL_OK;
    CBL_TRY(fit_gaussian(c, &best, &sigma, scale / 8.0, err));
    CBL_TRY(choose_tone(c, &best, err));
    if (r->placement.tone != CBL_TONE_LINEAR) CBL_TRY(fit_gaussian(c, &best, &sigma, scale / 32.0, err));
    CBL_TRY(try_named_blurs(c, &best, err));
    r->blur = best.blur;
    r->explained = best.agreement.explained;
    return CBL_OK;
}

static cbl_status calibrate(calibration *c, const cbl_job *job, cbl_source *cube, cbl_source *guide,
                            cbl_error *err)
{
    cbl_guide_placement *placement = &c->registration->placement;
    placement->tone = CBL_TONE_LINEAR;
    const size_t supported = cbl_window_pixels(cbl_whole_window(&cube->info)) / PIXELS_PER_BAND;
    CBL_TRY(cbl_view_merged(&c->cube, cube, (int)CBL_MIN(supported + 1, CBL_MAX_COMPARED_BANDS), err));
    CBL_TRY(cbl_view_aligned(&c->aligned, guide, &cube->info, placement, job->threads, err));
    CBL_TRY(cbl_sample_pair(&c->sample, &c->pool, job, c->cube, c->aligned, placement->scale, MARGIN, err));
    if (!c->sample.count && cbl_sample_is_whole(&cube->info, placement->scale))
        return cbl_fail(err, CBL_ERR_INPUT, "%s has no data where %s has; check their no-data values",
                        guide->name, cube->name);
    if (!c->sample.count) return CBL_OK;
    for (int s = 0; s < c->sample.count; s++)
        CBL_TRY(cbl_tile_alloc(&c->linear[s], &c->pool, c->sample.guide[s].window, guide->info.bands, err));
    set_tone(c, CBL_TONE_LINEAR);
    CBL_TRY(cbl_comparison_start(&c->comparison, &c->pool, job, &c->sample, err));
    return fit(c, err);
}

cbl_status cbl_calibrate_guide(cbl_registration *registration, const cbl_job *job, cbl_source *cube,
                               cbl_source *guide, cbl_error *err)
{
    calibration c = {.registration = registration};
    registration->explained = NAN;
    const cbl_status status = calibrate(&c, job, cube, guide, err);
    cbl_source_free(c.aligned);
    cbl_source_free(c.cube);
    cbl_pool_free(&c.pool);
    return status;
}
