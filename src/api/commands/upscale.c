/* The command `upscale`: chooses the method, opens the files, and runs the pipeline of upscale/upscale.h. */
#include "upscale/upscale.h"

#include <math.h>

#include "api/batch.h"
#include "api/guide.h"
#include "api/model_frames.h"
#include "api/upscale_blurs.h"
#include "base/progress.h"
#include "cube/held_cube.h"
#include "io/io.h"
#include "model/reordering.h"
#include "report/pages/upscale.h"
#include "upscale/train/adapt.h"

typedef struct {
    cbl_upscale_choice choice;
    bool adapts;
    cbl_train_options limits;
    cbl_read_options read;
    cbl_write_options write;
    cbl_page page;
    cbl_guide guide;
    cbl_batch_options batch;

    cbl_source *source, *held;
    cbl_sink *sink;
    cbl_reordering reordering;
    cbl_adaptation adaptation;
    cbl_cube_info enlarged;
} state;

static const cbl_option options_table[] = {
    {CBL_FLAG("adapt", state, adapts, SWITCH),
     .help = "first fine-tune the model on IN itself, if that proves to help"},
    {0},
};

static cbl_status choose_guided_method(state *s, cbl_error *err)
{
    const char *default_name = cbl_default_upscale_method(true)->name;
    if (s->choice.model_path)
        return cbl_fail(err, CBL_ERR_USAGE,
                        "a trained model works on one image; leave out --model or --guide");
    CBL_TRY(cbl_upscale_method_find(&s->choice.config.method,
                                    s->choice.method_name ? s->choice.method_name : default_name, err));
    if (s->choice.config.method->needs_guide) return CBL_OK;
    return cbl_fail(err, CBL_ERR_USAGE,
                    "%s works on one image; leave out --guide, or use a method for guides, such as %s",
                    s->choice.config.method->name, default_name);
}

/* The guide determines the scale and the part of the cube to work on. Its own blur is measured even where the
 * sensor's is stated, as the two images may differ in sharpness. */
static cbl_status open_guide(cbl_job *job, state *s, cbl_source **source, cbl_error *err)
{
    s->guide.keeps_border = cbl_takes_all_as_data(&s->read);
    CBL_TRY(cbl_guide_open(&s->guide, job, *source, s->choice.scale, err));
    *source = s->guide.overlap;
    s->choice.config.guide = s->guide.aligned;
    s->choice.scale = s->guide.registration.placement.scale;
    return CBL_OK;
}

/* The published fusion methods have no SCT of their own, and get it as a part of the limits. */
static void restrain_published_fusion(cbl_upscale_choice *choice)
{
    cbl_upscale_config *config = &choice->config;
    if (config->method->copy_result && config->limits && !choice->no_sct) config->sct = &choice->sct;
}

static cbl_status choose_method(cbl_job *job, state *s, cbl_error *err)
{
    if (s->guide.no_align && !s->guide.path)
        return cbl_fail(err, CBL_ERR_USAGE, "--no-align is for a --guide");
    return s->guide.path ? choose_guided_method(s, err) : cbl_choose_upscale_method(job, &s->choice, err);
}

static cbl_status check_adaptation(const cbl_call *call, const state *s, cbl_error *err)
{
    if (s->adapts && !s->choice.model)
        return cbl_fail(err, CBL_ERR_USAGE, "%s has nothing to learn; leave out --adapt",
                        s->choice.config.method->name);
    if (s->adapts) return CBL_OK;
    for (const cbl_option *option = cbl_train_option_table; option->name; option++)
        if (cbl_call_has(call, option->name))
            return cbl_fail(err, CBL_ERR_USAGE, "--%s is for training; add --adapt", option->name);
    return CBL_OK;
}

static cbl_status adapt(cbl_call *call, state *s, cbl_source *source, cbl_error *err)
{
    s->limits.start_time = cbl_now();
    CBL_TRY(cbl_path_beside(&s->limits.checkpoint, &call->job, call->paths[1], ".checkpoint", err));
    return cbl_adapt(&s->adaptation, &call->job, &s->choice.config, source, &s->limits, err);
}

static const cbl_registration *registration_of(const state *s)
{
    return s->guide.path ? &s->guide.registration : NULL;
}

static cbl_upscale_outcome outcome_of(const cbl_call *call, const state *s, double noise)
{
    const cbl_upscale_config *config = &s->choice.config;
    cbl_upscale_outcome outcome = {.output = call->paths[1],
                                   .blur_is_estimated = s->choice.estimates_blur || config->blur_is_guess,
                                   .registration = registration_of(s),
                                   .noise = config->sct ? noise : NAN};
    if (config->sct || config->guide)
        outcome.blur = config->blur_is_guess && config->method->any_blur && config->model->has_first_rules
                           ? "unknown"
                           : s->choice.blur;
    return outcome;
}

static cbl_status describe(cbl_call *call, const state *s, const cbl_upscale_outcome *outcome,
                           const cbl_upscale_report *report, cbl_error *err)
{
    const cbl_upscale_config *config = &s->choice.config;
    const cbl_adaptation *a = &s->adaptation;
    json_t *result = call->result =
        json_pack("{so si si si si ss sb}", "output", cbl_json_text(call->paths[1]), "rows", s->enlarged.rows,
                  "cols", s->enlarged.cols, "bands", s->enlarged.bands, "scale", s->choice.scale, "method",
                  config->method->name, "sct", config->sct != NULL);
    bool failed = !result;
    if (outcome->blur)
        failed |= json_object_update_new(result, json_pack("{ss sb}", "blur", outcome->blur, "blur_estimated",
                                                           outcome->blur_is_estimated));
    if (config->sct) failed |= json_object_set_new(result, "noise_deviation", cbl_json_real(outcome->noise));
    if (config->guide) failed |= json_object_set_new(result, "guide", cbl_guide_describe(&s->guide));
    if (s->adapts)
        failed |= json_object_set_new(result, "adaptation",
                                      json_pack("{sb si so so}", "kept", a->model != NULL, "steps", a->steps,
                                                "gain_before_db", cbl_json_real(a->before), "gain_after_db",
                                                cbl_json_real(a->after)));
    if (report) failed |= json_object_set_new(result, "one_scale_down", cbl_upscale_report_describe(report));
    return failed ? cbl_out_of_memory(err) : CBL_OK;
}

static cbl_status prepare(cbl_call *call, void *data, cbl_model **model, cbl_error *err)
{
    state *s = data;
    s->choice.model = s->batch.model;
    CBL_TRY(choose_method(&call->job, s, err));
    CBL_TRY(cbl_apply_upscale_settings(&call->job, &s->choice, err));
    if (model) *model = s->choice.model;
    return check_adaptation(call, s, err);
}

/* All but plain interpolation reads the cube several times. A held cube is overwritten by the work, so it
 * cannot serve a report, which reads the cube afterwards. A guide has its own views of the cube. */
static cbl_status hold_if_small(cbl_job *job, state *s, cbl_source **source, cbl_error *err)
{
    const cbl_upscale_config *config = &s->choice.config;
    if (!(config->sct || config->model) || config->guide || s->page.path) return CBL_OK;
    CBL_TRY(cbl_hold_cube(&s->held, job, *source, err));
    if (s->held) *source = s->held;
    return CBL_OK;
}

static cbl_status run(cbl_call *call, void *data, cbl_error *err)
{
    state *s = data;
    cbl_job *job = &call->job;
    CBL_TRY(cbl_batch_refuse_options(&s->batch, err));
    CBL_TRY(prepare(call, s, NULL, err));
    cbl_read_for_model(&s->read, s->choice.model);
    CBL_TRY(cbl_open_cube(&s->source, job, call->paths[0], &s->read, err));
    cbl_source *source = s->source;
    if (s->guide.path) CBL_TRY(open_guide(job, s, &source, err));
    /* An output that cannot be made is refused before the blur is estimated, which may read all of the cube.
     */
    s->enlarged = cbl_cube_rescaled(&source->info, s->choice.scale, 1);
    CBL_TRY(cbl_create_cube(&s->sink, job, call->paths[1], &s->enlarged, &s->write, err));
    CBL_TRY(cbl_choose_blur(job, &s->choice, err));
    restrain_published_fusion(&s->choice);
    CBL_TRY(hold_if_small(job, s, &source, err));
    const cbl_upscale_choice unsettled = s->choice;
    CBL_TRY(cbl_settle_blurs(job, &s->choice, s->guide.path ? s->guide.compared.source : source,
                             registration_of(s), err));

    cbl_upscale_report *report;
    cbl_sink *sink = s->sink;
    CBL_TRY(cbl_upscale_report_start(&report, &s->page, job, &unsettled.config, unsettled.blur,
                                     cbl_wald_setup_of(&unsettled), source, &sink, err));
    if (s->choice.model && !s->choice.config.method->any_bands)
        CBL_TRY(cbl_reorder_bands(&s->reordering, s->choice.model, &source, &sink, err));
    /* The report keeps the original model, as an adapted one has seen the window that it tests on. */
    cbl_upscale_config chosen = s->choice.config;
    if (s->adapts) CBL_TRY(adapt(call, s, source, err));
    if (s->adaptation.model) chosen.model = s->adaptation.model;
    double noise;
    CBL_TRY(cbl_upscale_cube(job, &chosen, source, sink, &noise, err));
    const cbl_upscale_outcome outcome = outcome_of(call, s, noise);
    CBL_TRY(describe(call, s, &outcome, report, err));
    CBL_TRY(s->sink->flush(s->sink, err)); /* the report lists the writer's notices too */
    if (report) CBL_TRY(cbl_upscale_report_finish(report, &outcome, err));
    CBL_TRY(s->sink->commit(s->sink, err));
    if (s->adaptation.steps && s->limits.checkpoint) remove(s->limits.checkpoint);
    return cbl_page_commit(&s->page, call->result, err);
}

static void release(void *data)
{
    state *s = data;
    cbl_page_close(&s->page);
    cbl_reordering_free(&s->reordering);
    cbl_sink_free(s->sink);
    cbl_guide_close(&s->guide);
    cbl_source_free(s->held);
    cbl_source_free(s->source);
    if (!s->batch.model) cbl_model_free(s->choice.model);
    cbl_model_free(s->adaptation.model);
}

const cbl_operation cbl_operation_upscale = {
    .groups = {{cbl_upscale_choice_table, offsetof(state, choice)},
               {options_table, 0},
               {cbl_guide_option_table, offsetof(state, guide)},
               {cbl_train_option_table, offsetof(state, limits)},
               {cbl_report_option_table, offsetof(state, page)},
               {cbl_batch_option_table, offsetof(state, batch)},
               {cbl_read_option_table, offsetof(state, read)},
               {cbl_write_option_table, offsetof(state, write)}},
    .runs_networks = true,
    .state_size = sizeof(state),
    .run = run,
    .release = release,
};

cbl_status cbl_upscale(const char *in, const char *out, const cbl_options *options, cbl_result **result,
                       cbl_error *err)
{
    return cbl_call_run(&cbl_operation_upscale, (const char *[]){in, out}, 2, options, result, err);
}

cbl_status cbl_upscale_many(const char *const *cubes, int count, const char *folder,
                            const cbl_options *options, cbl_result **result, cbl_error *err)
{
    static const cbl_batch_command task = {&cbl_operation_upscale, .prepare = prepare};
    return cbl_batch_run(&task, cubes, count, folder, options, result, err);
}
