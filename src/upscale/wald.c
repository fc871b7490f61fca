/* gain = 20 log10(rmse of bicubic / rmse of the method), which is the difference in PSNR for any peak.
 * The test is the synthesis property of Wald, Ranchin and Mangolini, 1997. */
#include "upscale/wald.h"

#include <math.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "imaging/degrade.h"
#include "upscale/unguided.h"

enum {
    MAX_SIDE = 256,
    MIN_SIDE = 4,    /* of the reduced window */
    MIN_PIXELS = 36, /* with data, likewise */
    STAGES = 4,
};
static const double rounding = 1e-6; /* an error below this part of the values is float32's own */

/* The test runs the real pipeline several times. Its own job reports them as one task, so that the user does
 * not take them for the real upscaling. */
typedef struct {
    cbl_job job;
    cbl_task task;
    int stage;
    const cbl_cube_info *info; /* of the window */
    cbl_source *reduced, *guide;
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
static cbl_status make_buffer(cbl_sink **sink, cbl_source **source, float **values, cbl_wald_test *wald,
                              const cbl_cube_info *info, cbl_error *err)
{
    *values =
        cbl_pool_alloc(&wald->pool, cbl_window_pixels(cbl_whole_window(info)), info->bands * sizeof(float));
    if (!*values) return cbl_out_of_memory(err);
    CBL_TRY(cbl_source_of_array(source, info, *values, wald->truth->name, err));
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

static cbl_status restore_and_score(cbl_wald_result *a, cbl_wald_test *wald, runner *r,
                                    const cbl_upscale_config *config, cbl_error *err)
{
    cbl_sink *sink = NULL;
    float *values;
    double noise;
    r->stage++;
    if (!(a->band_rmse = CBL_NEW(&wald->pool, double, r->info->bands))) return cbl_out_of_memory(err);
    cbl_status status = make_buffer(&sink, &a->restored, &values, wald, r->info, err);
    if (!status) status = cbl_upscale_cube(&r->job, config, r->reduced, sink, &noise, err);
    cbl_sink_free(sink);
    CBL_TRY(status);
    /* Any peak serves, as neither PSNR nor SSIM is used. */
    return cbl_measure_quality_in_detail(&a->quality, &(cbl_quality_detail){.band_rmse = a->band_rmse},
                                         &r->job, wald->truth, a->restored, 1, config->scale, err);
}

/* The guide's part of the window, reduced to the window's own grid. */
static cbl_status reduce_guide(cbl_wald_test *wald, runner *r, cbl_source *guide, cbl_window window,
                               const cbl_filter *blur, cbl_error *err)
{
    cbl_source *part;
    CBL_TRY(cbl_view_window(&part, guide, cbl_window_enlarged(window, blur->down), err));
    cbl_cube_info info = cbl_cube_rescaled(&part->info, 1, blur->down);
    cbl_sink *sink = NULL;
    float *values;
    cbl_status status = make_buffer(&sink, &r->guide, &values, wald, &info, err);
    if (!status) status = cbl_degrade_cube(&r->job, part, sink, blur, 0, err);
    cbl_sink_free(sink);
    cbl_source_free(part);
    return status;
}

static double gain_over(const cbl_wald_result *other, const cbl_wald_result *result)
{
    double gain = 20 * log10(other->quality.rmse / result->quality.rmse);
    return isfinite(gain) ? gain : NAN;
}

static cbl_status configure(cbl_upscale_config *config, const cbl_wald_test *wald, runner *r,
                            cbl_source *guide, cbl_error *err)
{
    const cbl_wald_setup *setup = &wald->setup;
    config->guide = guide;
    return setup->configure ? setup->configure(config, setup->context, &r->job, r->reduced, guide, err)
                            : CBL_OK;
}

static cbl_status test_without_guide(cbl_wald_test *wald, runner *r, cbl_upscale_config config,
                                     cbl_error *err)
{
    cbl_unguided unguided;
    CBL_TRY(configure(&config, wald, r, NULL, err));
    cbl_status status = cbl_unguided_open(&unguided, &config, err);
    if (!status) status = restore_and_score(&wald->unguided, wald, r, &unguided.config, err);
    cbl_unguided_close(&unguided);
    if (!status) wald->guide_gain = gain_over(&wald->unguided, &wald->method);
    return status;
}

static cbl_status run(cbl_wald_test *wald, runner *r, const cbl_upscale_config *config, cbl_error *err)
{
    cbl_cube_info small = cbl_cube_rescaled(r->info, 1, config->scale);
    cbl_sink *sink = NULL;
    float *values;
    cbl_status status = make_buffer(&sink, &r->reduced, &values, wald, &small, err);
    if (!status) status = cbl_degrade_cube(&r->job, wald->truth, sink, &config->blur, 0, err);
    cbl_sink_free(sink);
    if (status || !is_testable(values, &small)) return status;

    const cbl_upscale_config plain = {.method = &cbl_method_bicubic, .scale = config->scale};
    CBL_TRY(restore_and_score(&wald->bicubic, wald, r, &plain, err));
    cbl_upscale_config smaller = *config;
    CBL_TRY(configure(&smaller, wald, r, r->guide, err));
    CBL_TRY(restore_and_score(&wald->method, wald, r, &smaller, err));
    wald->gain = gain_over(&wald->bicubic, &wald->method);
    return r->guide ? test_without_guide(wald, r, *config, err) : CBL_OK;
}

cbl_status cbl_wald_test_run(cbl_wald_test *wald, const cbl_job *job, const cbl_upscale_config *config,
                             cbl_source *cube, cbl_window window, cbl_error *err)
{
    const int scale = config->scale;
    wald->gain = wald->guide_gain = NAN;
    window.rows -= window.rows % scale;
    window.cols -= window.cols % scale;
    if (CBL_MIN(window.rows, window.cols) < MIN_SIDE * scale) return CBL_OK;
    CBL_TRY(cbl_view_window(&wald->truth, cube, window, err));

    runner r = {
        .job = *job, .task = cbl_task_start(job, "testing one scale down", 0), .info = &wald->truth->info};
    r.job.listener = (cbl_listener){.progress = report_stage, .user = &r};
    r.job.pool = (cbl_pool){0};
    r.job.profile = NULL;
    r.job.profiles = false;
    cbl_status status =
        config->guide ? reduce_guide(wald, &r, config->guide, window, &config->blur, err) : CBL_OK;
    if (!status) status = run(wald, &r, config, err);
    cbl_pool_free(&r.job.pool);
    cbl_source_free(r.guide);
    cbl_source_free(r.reduced);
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
