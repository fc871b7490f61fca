/* Registration finds the blur with which the guide agrees best with the cube, and that serves to reduce the
 * guide. It is the sensor's blur only if the guide is faultless. Noise, parallax and changes in the scene all
 * agree better when they are blurred away, and undoing a blur that the sensor never had makes the result
 * ring. So with any other guide, the sensor's blur is the estimate from the cube alone, which is cautious. It
 * is widened only as far as the guide proves it too narrow.
 *
 * A sharpened guide and a wider blur give the same two images, so that proof is never complete. The estimate
 * from the cube is the only other evidence, and no guide may take the blur far beyond it. The rest is put
 * down to the guide, which the methods then soften. */
#include "api/upscale_blurs.h"

#include <math.h>

#include "upscale/blur/least_blur.h"
#include "upscale/blur/sharpness.h"
#include "upscale/prepared.h"

/* A guide counts as faultless if the cube leaves less than this share of its detail unexplained. */
static const double faultless = 0.003;
/* Variances of blurs, in the cube's pixels, count as equal within this. */
static const double same_variance = 0.02;
/* Faults make the least blur uncertain, so its variance is lowered by the unexplained share times these, in
 * fine pixels and in the cube's. */
static const double fine_allowance = 4, coarse_allowance = 0.1;
/* A guide that is sharper than the result should be looks just like a wider blur. So of a blur wider than the
 * default, up to this variance in fine pixels is put down to the guide. */
static const double guide_sharpness = 0.7;

/* Any guide may add this variance to the estimate. It is in fine pixels, as the estimate runs low mostly at
 * small scales. */
static const double any_widening = 0.18;
/* A faultless guide may multiply the estimate's variance by this, and may always go as far as the default. */
static const double faultless_widening = 1.3;
/* A strong unsharp mask takes away this variance, in fine pixels. Anything beyond it is the sensor's. */
static const double max_sharpening = 6;

static double variance_of(cbl_blur blur, int scale)
{
    const cbl_filter filter = cbl_filter_of_blur(blur, scale);
    return cbl_blur_variance(&filter);
}

static cbl_status set_blur(cbl_job *job, cbl_upscale_choice *choice, cbl_blur blur, cbl_error *err)
{
    choice->config.blur = cbl_filter_of_blur(blur, choice->scale);
    choice->blur = cbl_blur_name(&job->pool, blur);
    return choice->blur ? CBL_OK : cbl_out_of_memory(err);
}

/* Narrows a sensor's blur by a variance, as far as the box. */
static cbl_blur narrowed(double optics, double variance)
{
    return cbl_rounded_sensor(sqrt(fmax(optics * optics - variance, 0)), 0);
}

/* No sensor is sharper than the box, so a narrower blur shows only that the guide is blurred too. */
static bool could_be_sensors(cbl_blur blur, int scale)
{
    return variance_of(blur, scale) > variance_of((cbl_blur){.kind = CBL_BLUR_BOX}, scale) - same_variance;
}

/* The greatest variance that a guide may give the sensor's blur, if it shows `measured`. */
static double widest_credible(const cbl_upscale_config *config, double measured, bool is_faultless)
{
    const int scale = config->scale;
    const double estimate = cbl_blur_variance(&config->blur),
                 widest = fmax(estimate + any_widening / (scale * scale),
                               measured - max_sharpening / (scale * scale));
    if (!is_faultless) return widest;
    const double about_default = pow(cbl_default_sigma(scale) / scale, 2) + same_variance;
    return fmax(widest, fmax(estimate * faultless_widening, about_default));
}

/* `optics` is that of the least blur. */
static cbl_status widen_estimate(cbl_job *job, cbl_upscale_choice *choice,
                                 const cbl_registration *registration, double optics, cbl_error *err)
{
    const int scale = choice->scale;
    const double least = variance_of(narrowed(optics, 0), scale),
                 agreed = variance_of(registration->blur, scale),
                 widest = widest_credible(&choice->config, least, false),
                 for_sharpness =
                     fmin(least - variance_of((cbl_blur){0}, scale), guide_sharpness / (scale * scale)),
                 for_faults =
                     (1 - registration->explained) * (fine_allowance / (scale * scale) + coarse_allowance);
    const cbl_blur proven = narrowed(optics, fmax(fmax(for_faults, for_sharpness), least - widest));
    const double variance = variance_of(proven, scale);
    if (proven.optics == 0 || variance <= cbl_blur_variance(&choice->config.blur)) return CBL_OK;
    return set_blur(job, choice,
                    agreed <= fmin(variance + same_variance, widest) ? registration->blur : proven, err);
}

cbl_status cbl_settle_blurs(cbl_job *job, cbl_upscale_choice *choice, cbl_source *cube,
                            const cbl_registration *registration, cbl_error *err)
{
    cbl_upscale_config *config = &choice->config;
    const int scale = choice->scale;
    CBL_TRY(cbl_estimate_unstated_blur(job, choice, cube, err));
    config->guide_blur = config->blur;
    if (!registration || isnan(registration->explained)) return CBL_OK;
    config->guide_blur = cbl_filter_of_blur(registration->blur, scale);
    const double agreed = cbl_blur_variance(&config->guide_blur);
    config->guide_is_faultless = 1 - registration->explained < faultless &&
                                 (!choice->estimates_blur || agreed <= widest_credible(config, agreed, true));
    if (config->guide_is_faultless && could_be_sensors(registration->blur, scale))
        return choice->estimates_blur ? set_blur(job, choice, registration->blur, err) : CBL_OK;

    double optics;
    CBL_TRY(cbl_find_least_blur(&optics, job, cube, config->guide, scale, err));
    config->fault_variance = fmax(0, agreed - variance_of(narrowed(optics, 0), scale));
    config->blur_is_guess = false; /* so that no method estimates it from this guide */
    return choice->estimates_blur ? widen_estimate(job, choice, registration, optics, err) : CBL_OK;
}

static cbl_status settle_with_guide(cbl_job *job, cbl_upscale_choice *choice, cbl_prepared_cube *compared,
                                    cbl_source *cube, cbl_error *err)
{
    const int scale = choice->scale;
    cbl_registration registration = {
        .placement = {.scale = scale, .warp.affine = cbl_affine_scaling(scale, scale)}, .no_align = true};
    CBL_TRY(cbl_prepare_for_guide(compared, job, cube, err));
    const cbl_status status =
        cbl_register_guide(&registration, job, compared->source, choice->config.guide, err);
    /* The guide may have no data in the test's window, which is no fault. */
    if (status == CBL_ERR_INPUT)
        registration.explained = NAN;
    else
        CBL_TRY(status);
    return cbl_settle_blurs(job, choice, compared->source, &registration, err);
}

static cbl_status configure_test(cbl_upscale_config *config, const void *unsettled, cbl_job *job,
                                 cbl_source *cube, cbl_source *guide, cbl_error *err)
{
    cbl_upscale_choice choice = *(const cbl_upscale_choice *)unsettled;
    cbl_prepared_cube compared = {0};
    choice.config.guide = guide;
    const cbl_status status = guide ? settle_with_guide(job, &choice, &compared, cube, err)
                                    : cbl_settle_blurs(job, &choice, cube, NULL, err);
    cbl_prepared_cube_free(&compared);
    *config = choice.config;
    return status;
}

cbl_wald_setup cbl_wald_setup_of(const cbl_upscale_choice *unsettled)
{
    return (cbl_wald_setup){configure_test, unsettled};
}
