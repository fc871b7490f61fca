/* gain = 20 log10(rmse of bicubic / rmse of the method), which is the difference in PSNR for any peak.
 * The test is the synthesis property of Wald, Ranchin and Mangolini, 1997.
 *
 * It flatters a guide, whose noise and parallax shrink with it. But a guide can remove only as much error as
 * it changes the result, and that change can be measured at full size too. With Z, Z0 and B the results with
 * the guide, without it and of bicubic, call |Z - Z0|^2 / |Z0 - B|^2 the guide's effect. The low estimate of
 * its gain takes the share of the squared error that it removed in the test, and lowers that as far as its
 * effect is lower at full size. Where the effect is higher, the test does not vouch for the excess, which
 * counts as error. Sharpening raises the effect too, but shrinks away in the test. So that share is also
 * divided by the power that the guide's finest detail has at full size, beyond what the blur accounts for. */
#include "upscale/wald.h"

#include <math.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "imaging/degrade.h"
#include "upscale/blur/sharpness.h"
#include "upscale/unguided.h"

enum {
    MAX_SIDE = 256,
    MIN_SIDE = 4,    /* of the reduced window */
    MIN_PIXELS = 36, /* with data, likewise */
    STAGES = 7,
};
static const double rounding = 1e-6; /* an error below this part of the values is float32's own */

/* The test runs the real pipeline several times. Its own job reports them as one task, so that the user does
 * not take them for the real upscaling. */
typedef struct {
    cbl_job job;
    cbl_task task;
    int stage;
    cbl_source *small, *guide; /* what is to be upscaled */
    double guide_sharpness; /* the variance by which the last guide was sharper than its result should be */
} runner;

static bool report_stage(void *user, const cbl_progress *progress)
{
    (void)progress;
    const runner *r = user;
    return cbl_task_report(&r->task, (double)r->stage / STAGES, "", NULL) == CBL_OK;
}

int cbl_wald_window_side(const cbl_job *job, const cbl_cube_info *info, int scale)
{
    double pixel_bytes = (3 + 1.0 / scale / scale) * info->bands * sizeof(float);
    return (int)fmin(sqrt((double)job->ram / 4 / pixel_bytes), MAX_SIDE) / scale * scale;
}

/* Allocates a cube in memory, with a sink that fills it and a source that reads it. */
static cbl_status make_buffer(cbl_sink **sink, cbl_source **source, float **values, cbl_pool *pool,
                              const cbl_cube_info *info, const char *name, cbl_error *err)
{
    *values = cbl_pool_alloc(pool, cbl_window_pixels(cbl_whole_window(info)), info->bands * sizeof(float));
    if (!*values) return cbl_out_of_memory(err);
    CBL_TRY(cbl_source_of_array(source, info, *values, name, err));
    return cbl_sink_of_array(sink, info, *values, err);
}

/* Whether enough pixels have every good band, and some band varies. */
static bool is_testable(const float *values, const cbl_cube_info *info)
{
    const float *first = NULL;
    size_t complete = 0;
    bool varies = false;
    for (size_t p = 0; p < cbl_window_pixels(cbl_whole_window(info)); p++, values += info->bands) {
        bool missing = false;
        for (int b = 0; b < info->bands; b++) missing |= !cbl_band_is_bad(info, b) && isnan(values[b]);
        if (missing) continue;
        if (!complete++) first = values;
        for (int b = 0; b < info->bands; b++)
            varies |= !cbl_band_is_bad(info, b) && fabsf(values[b] - first[b]) > rounding * fabsf(first[b]);
    }
    return complete >= MIN_PIXELS && varies;
}

static cbl_status upscale(cbl_wald_result *result, cbl_pool *pool, runner *r,
                          const cbl_upscale_config *config, cbl_error *err)
{
    const cbl_cube_info info = cbl_cube_rescaled(&r->small->info, config->scale, 1);
    cbl_sink *sink = NULL;
    float *values;
    double noise;
    r->stage++;
    cbl_status status = make_buffer(&sink, &result->restored, &values, pool, &info, r->small->name, err);
    if (!status) status = cbl_upscale_cube(&r->job, config, r->small, sink, &noise, err);
    cbl_sink_free(sink);
    return status;
}

static cbl_status configure(cbl_upscale_config *config, const cbl_wald_setup *setup, runner *r,
                            cbl_source *guide, cbl_error *err)
{
    config->guide = guide;
    return setup->configure ? setup->configure(config, setup->context, &r->job, r->small, guide, err)
                            : CBL_OK;
}

/* Fills the `restored` of each result. */
static cbl_status upscale_each_way(cbl_wald_test *wald, runner *r, const cbl_upscale_config *config,
                                   cbl_error *err)
{
    const cbl_upscale_config plain = {.method = &cbl_method_bicubic, .scale = config->scale};
    cbl_upscale_config settled = *config;
    CBL_TRY(upscale(&wald->bicubic, &wald->pool, r, &plain, err));
    CBL_TRY(configure(&settled, &wald->setup, r, r->guide, err));
    CBL_TRY(upscale(&wald->method, &wald->pool, r, &settled, err));
    if (!r->guide) return CBL_OK;
    r->guide_sharpness = fmax(0, cbl_blur_variance(&settled.guide_blur) - cbl_blur_variance(&settled.blur));

    cbl_unguided unguided;
    CBL_TRY(configure(&settled, &wald->setup, r, NULL, err));
    cbl_status status = cbl_unguided_open(&unguided, &settled, err);
    if (!status) status = upscale(&wald->unguided, &wald->pool, r, &unguided.config, err);
    cbl_unguided_close(&unguided);
    return status;
}

/* Here and below, any peak and scale serve, as only the RMSE and the angle are used. */
static cbl_status score(cbl_wald_result *result, cbl_wald_test *wald, const cbl_job *job, cbl_error *err)
{
    if (!(result->band_rmse = CBL_NEW(&wald->pool, double, wald->truth->info.bands)))
        return cbl_out_of_memory(err);
    return cbl_measure_quality_in_detail(&result->quality,
                                         &(cbl_quality_detail){.band_rmse = result->band_rmse}, job,
                                         wald->truth, result->restored, 1, 1, err);
}

static cbl_status measure_effect(double *effect, const cbl_wald_test *wald, const cbl_job *job,
                                 cbl_error *err)
{
    cbl_quality by_guide, by_network;
    CBL_TRY(cbl_measure_quality(&by_guide, job, wald->unguided.restored, wald->method.restored, 1, 1, err));
    CBL_TRY(
        cbl_measure_quality(&by_network, job, wald->unguided.restored, wald->bicubic.restored, 1, 1, err));
    *effect = pow(by_guide.rmse / by_network.rmse, 2);
    return CBL_OK;
}

/* Upscales the middle of the window as it is, as much of it as the test has memory for. */
static cbl_status measure_full_size_effect(double *effect, const cbl_wald_setup *setup, runner *r,
                                           const cbl_upscale_config *config, cbl_source *cube,
                                           cbl_window window, cbl_error *err)
{
    const int side = cbl_wald_window_side(&r->job, &cube->info, config->scale) / config->scale,
              rows = CBL_MIN(window.rows, side), cols = CBL_MIN(window.cols, side);
    const cbl_window middle = {window.row + (window.rows - rows) / 2, window.col + (window.cols - cols) / 2,
                               rows, cols};
    cbl_wald_test full = {.setup = *setup};
    cbl_status status = cbl_view_window(&r->small, cube, middle, err);
    if (!status)
        status = cbl_view_window(&r->guide, config->guide, cbl_window_enlarged(middle, config->scale), err);
    if (!status) status = upscale_each_way(&full, r, config, err);
    if (!status) status = measure_effect(effect, &full, &r->job, err);
    cbl_wald_test_free(&full);
    cbl_source_free(r->guide);
    cbl_source_free(r->small);
    r->guide = r->small = NULL;
    /* The middle may have no data, which leaves the effect unknown. */
    return status == CBL_ERR_INPUT ? CBL_OK : status;
}

static cbl_status reduce(cbl_source **reduced, float **values, cbl_pool *pool, const cbl_job *job,
                         cbl_source *source, const cbl_filter *blur, cbl_error *err)
{
    const cbl_cube_info info = cbl_cube_rescaled(&source->info, 1, blur->down);
    cbl_sink *sink = NULL;
    cbl_status status = make_buffer(&sink, reduced, values, pool, &info, source->name, err);
    if (!status) status = cbl_degrade_cube(job, source, sink, blur, 0, err);
    cbl_sink_free(sink);
    return status;
}

/* The guide's part of the window, reduced to the window's own grid. */
static cbl_status reduce_guide(cbl_wald_test *wald, runner *r, const cbl_upscale_config *config,
                               cbl_window window, cbl_error *err)
{
    cbl_source *part;
    float *values;
    CBL_TRY(cbl_view_window(&part, config->guide, cbl_window_enlarged(window, config->scale), err));
    cbl_status status = reduce(&r->guide, &values, &wald->pool, &r->job, part, &config->blur, err);
    cbl_source_free(part);
    return status;
}

static double gain_over(const cbl_wald_result *other, const cbl_wald_result *result)
{
    double gain = 20 * log10(other->quality.rmse / result->quality.rmse);
    return isfinite(gain) ? gain : NAN;
}

static cbl_status run(cbl_wald_test *wald, runner *r, const cbl_upscale_config *config, cbl_source *cube,
                      cbl_window window, cbl_error *err)
{
    double effect, full_size_effect = NAN, full_size_sharpness = 0;
    float *values;
    if (config->guide) {
        CBL_TRY(measure_full_size_effect(&full_size_effect, &wald->setup, r, config, cube, window, err));
        full_size_sharpness = r->guide_sharpness;
        CBL_TRY(reduce_guide(wald, r, config, window, err));
    }
    CBL_TRY(reduce(&r->small, &values, &wald->pool, &r->job, wald->truth, &config->blur, err));
    if (!is_testable(values, &r->small->info)) return CBL_OK;
    CBL_TRY(upscale_each_way(wald, r, config, err));
    CBL_TRY(score(&wald->bicubic, wald, &r->job, err));
    CBL_TRY(score(&wald->method, wald, &r->job, err));
    wald->gain = gain_over(&wald->bicubic, &wald->method);
    if (!config->guide) return CBL_OK;

    CBL_TRY(score(&wald->unguided, wald, &r->job, err));
    CBL_TRY(measure_effect(&effect, wald, &r->job, err));
    wald->guide_gain = gain_over(&wald->unguided, &wald->method);
    const double removed = 1 - pow(10, -wald->guide_gain / 10), ratio = full_size_effect / effect,
                 boost = exp(M_PI * M_PI * fmax(0, full_size_sharpness - r->guide_sharpness)),
                 vouched = isnan(ratio) ? 0 : 1 - fabs(ratio - 1);
    wald->low_guide_gain =
        removed > 0 ? -10 * log10(1 - removed * fmin(vouched, vouched / boost)) : wald->guide_gain;
    return CBL_OK;
}

cbl_status cbl_wald_test_run(cbl_wald_test *wald, const cbl_job *job, const cbl_upscale_config *config,
                             cbl_source *cube, cbl_window window, cbl_error *err)
{
    const int scale = config->scale;
    wald->gain = wald->guide_gain = wald->low_guide_gain = NAN;
    window.rows -= window.rows % scale;
    window.cols -= window.cols % scale;
    if (CBL_MIN(window.rows, window.cols) < MIN_SIDE * scale) return CBL_OK;
    CBL_TRY(cbl_view_window(&wald->truth, cube, window, err));

    runner r = {.job = *job, .task = cbl_task_start(job, "testing one scale down", 0)};
    r.job.listener = (cbl_listener){.progress = report_stage, .user = &r};
    r.job.pool = (cbl_pool){0};
    r.job.profile = NULL;
    r.job.profiles = false;
    cbl_status status = run(wald, &r, config, cube, window, err);
    cbl_pool_free(&r.job.pool);
    cbl_source_free(r.guide);
    cbl_source_free(r.small);
    return status ? status : cbl_task_report(&r.task, 1, "", err);
}

void cbl_wald_test_free(cbl_wald_test *wald)
{
    cbl_source_free(wald->truth);
    cbl_source_free(wald->method.restored);
    cbl_source_free(wald->bicubic.restored);
    cbl_source_free(wald->unguided.restored);
    cbl_pool_free(&wald->pool);
    *wald = (cbl_wald_test){0};
}
