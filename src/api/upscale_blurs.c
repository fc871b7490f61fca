/* Registration finds the blur with which the guide agrees best with the cube. That is the sensor's blur only
 * if the guide is faultless. Noise, parallax and changes in the scene all agree better when they are blurred
 * away, and undoing a blur that the sensor never had makes the result ring. So the measured blur serves to
 * reduce the guide, and it overrules the estimate from the cube alone only as far as the guide's faults
 * cannot account for the difference. */
#include "api/upscale_blurs.h"

#include <math.h>

#include "upscale/sharpness.h"

/* Faults can change the measured variance, in the cube's pixels, by up to about this many times the share of
 * the guide's detail that the cube leaves unexplained. */
static const double bias_per_unexplained = 4;
/* With less possible bias than this, the measured blur is taken as it is, with its shape. */
static const double negligible_bias = 0.02;

static cbl_status weigh_measured_blur(cbl_job *job, cbl_upscale_choice *choice,
                                      const cbl_registration *registration, cbl_error *err)
{
    cbl_upscale_config *config = &choice->config;
    config->guide_blur = cbl_filter_of_blur(registration->blur, config->scale);
    if (!config->blur_is_guess) return CBL_OK;

    const double bias = bias_per_unexplained * (1 - registration->explained),
                 measured = cbl_blur_variance(&config->guide_blur),
                 excess = cbl_blur_variance(&config->blur) - measured;
    cbl_blur blur = registration->blur;
    if (bias > negligible_bias) {
        config->blur_is_guess = false; /* so that no method estimates it from this guide */
        if (fabs(excess) <= bias) return CBL_OK;
        blur = cbl_rounded_gaussian(config->scale * sqrt(measured + copysign(bias, excess)));
    }
    config->blur = cbl_filter_of_blur(blur, config->scale);
    choice->blur = cbl_blur_name(&job->pool, blur);
    return choice->blur ? CBL_OK : cbl_out_of_memory(err);
}

cbl_status cbl_settle_blurs(cbl_job *job, cbl_upscale_choice *choice, cbl_source *cube,
                            const cbl_registration *registration, cbl_error *err)
{
    CBL_TRY(cbl_estimate_unstated_blur(job, choice, cube, err));
    choice->config.guide_blur = choice->config.blur;
    return registration && !isnan(registration->explained)
               ? weigh_measured_blur(job, choice, registration, err)
               : CBL_OK;
}

static cbl_status configure_test(cbl_upscale_config *config, const void *unsettled, cbl_job *job,
                                 cbl_source *cube, cbl_source *guide, cbl_error *err)
{
    cbl_upscale_choice choice = *(const cbl_upscale_choice *)unsettled;
    cbl_registration registration = {
        .placement = {.scale = choice.scale}, .finds_blur = true, .no_align = true};
    if (guide) {
        cbl_status status = cbl_register_guide(&registration, job, cube, guide, err);
        /* The guide may have no data in the test's window, which is no fault. */
        if (status == CBL_ERR_INPUT)
            registration.explained = NAN;
        else
            CBL_TRY(status);
    }
    choice.config.guide = guide;
    CBL_TRY(cbl_settle_blurs(job, &choice, cube, guide ? &registration : NULL, err));
    *config = choice.config;
    return CBL_OK;
}

cbl_wald_setup cbl_wald_setup_of(const cbl_upscale_choice *unsettled)
{
    return (cbl_wald_setup){configure_test, unsettled};
}
