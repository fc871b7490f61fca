#include "upscale/upscale.h"

#include <string.h>
#include <strings.h>

#include "api/guide.h"
#include "api/many/many.h"
#include "base/progress.h"
#include "imaging/blur.h"
#include "io/io.h"
#include "model/reordering.h"
#include "report/pages/upscale.h"
#include "upscale/adapt.h"
#include "upscale/shipped.h"

typedef struct {
    int scale;
    const char *method_name, *model_path, *blur;
    bool no_sct, adapts;
    cbl_train_options limits;
    cbl_texts settings;
    cbl_read_options read;
    cbl_write_options write;
    cbl_page page;
    cbl_guide guide;
    cbl_many_options many;

    cbl_upscaling upscaling;
    cbl_sct_options sct;
    cbl_model *model;
    cbl_source *source;
    cbl_sink *sink;
    cbl_reordering reordering;
    cbl_adaptation adaptation;
    cbl_cube_info enlarged;
} state;

static const cbl_option options_table[] = {
    {CBL_FIELD(state, scale, INT), .min = 2, .max = CBL_MAX_SCALE, .placeholder = "R",
     .help = "how many times more pixels each way; a --model or --guide has its own"},
    {CBL_FLAG("method", state, method_name, TEXT), .placeholder = "NAME",
     .help = "a method from 'cubelens methods', with its shipped weights"},
    {CBL_FLAG("model", state, model_path, TEXT), .placeholder = "FILE",
     .help = "a model from 'train upscaler', in place of --method"},
    {CBL_FIELD(state, blur, TEXT), .placeholder = "B",
     .help = "the blur of IN: " CBL_BLUR_NAMES
             "; unless given, eigen plays safe, and others take " CBL_DEFAULT_BLUR " or the model's"},
    {CBL_FLAG("no-sct", state, no_sct, SWITCH),
     .help = "leave out SCT, which corrects the result to agree with IN"},
    {CBL_FLAG("adapt", state, adapts, SWITCH),
     .help = "first fine-tune the model on IN itself, if that proves to help"},
    {CBL_FLAG("set", state, settings, TEXTS), .placeholder = "KEY=VALUE",
     .help = "an option of the method or of SCT; see 'cubelens methods'"},
    {0},
};

static cbl_status read_model(cbl_job *job, state *s, cbl_error *err)
{
    if (!s->model) CBL_TRY(cbl_model_read(&s->model, job, s->model_path, err));
    const cbl_model *model = s->model;
    if (model->task != CBL_TASK_UPSCALE)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "%s is a classifier, not an upscaler; make one with 'train upscaler'", model->name);
    if (cbl_upscale_method_find(&s->upscaling.method, model->method, NULL) || !s->upscaling.method->fit)
        return cbl_fail(err, CBL_ERR_INPUT, "%s needs the method '%s', which this cubelens cannot load",
                        model->name, model->method);
    if (s->method_name && strcasecmp(s->method_name, model->method) != 0)
        return cbl_fail(err, CBL_ERR_USAGE, "%s is a model of %s, not of %s; give only --model", model->name,
                        model->method, s->method_name);
    if (s->scale && s->scale != model->scale)
        return cbl_fail(err, CBL_ERR_USAGE, "%s was trained for scale %d, not %d; leave out --scale",
                        model->name, model->scale, s->scale);
    s->scale = model->scale;
    return CBL_OK;
}

static cbl_status choose_guided_method(state *s, cbl_error *err)
{
    const char *usual = cbl_default_upscale_method(true)->name;
    if (s->model_path)
        return cbl_fail(err, CBL_ERR_USAGE,
                        "a trained model works on one image; leave out --model or --guide");
    CBL_TRY(cbl_upscale_method_find(&s->upscaling.method, s->method_name ? s->method_name : usual, err));
    if (s->upscaling.method->needs_guide) return CBL_OK;
    return cbl_fail(err, CBL_ERR_USAGE,
                    "%s works on one image; leave out --guide, or use a method for guides, such as %s",
                    s->upscaling.method->name, usual);
}

/* The guide settles the scale, the blur and the part of the cube to work on. */
static cbl_status open_guide(cbl_job *job, state *s, cbl_source **source, cbl_error *err)
{
    CBL_TRY(cbl_guide_open(&s->guide, job, *source, s->scale, s->blur, err));
    *source = s->guide.overlap;
    s->upscaling.guide = s->guide.posed;
    s->scale = s->guide.match.pose.scale;
    return CBL_OK;
}

static cbl_status choose_method(cbl_job *job, state *s, cbl_error *err)
{
    if (s->guide.keeps_place && !s->guide.path)
        return cbl_fail(err, CBL_ERR_USAGE, "--no-align is for a --guide");
    if (s->guide.path) return choose_guided_method(s, err);
    if (s->model_path) return read_model(job, s, err);
    CBL_TRY(cbl_upscale_method_find(&s->upscaling.method, s->method_name, err));
    if (s->upscaling.method->needs_guide)
        return cbl_fail(err, CBL_ERR_USAGE, "%s takes its detail from a sharper image; give that as --guide",
                        s->upscaling.method->name);
    if (!s->scale) return cbl_fail(err, CBL_ERR_USAGE, "give --scale, a trained --model or a --guide");
    const cbl_upscale_method *method = s->upscaling.method;
    return method->fit && !s->model
               ? cbl_shipped_model_load(&s->model, method->name, s->scale, method->any_blur, err)
               : CBL_OK;
}

static cbl_status choose_blur(const cbl_job *job, state *s, cbl_error *err)
{

    /* A model that was trained for another blur than the default states it. */
    s->upscaling.blur_is_guess = !s->blur && (!s->model || strcasecmp(s->model->blur, CBL_DEFAULT_BLUR) == 0);
    if (s->guide.path) s->blur = s->guide.match.blur;
    if (!s->blur) s->blur = s->model ? s->model->blur : CBL_DEFAULT_BLUR;
    if (s->model && !s->upscaling.method->any_blur && strcasecmp(s->blur, s->model->blur) != 0)
        cbl_notice(job, "%s was trained for the blur %s; one trained with --blur %s would do better",
                   s->model->name, s->model->blur, s->blur);
    return cbl_blur_filter(&s->upscaling.blur, s->blur, s->scale, err);
}

static bool has_key(const cbl_option *table, const char *setting)
{
    size_t length = strcspn(setting, "=");
    for (const cbl_option *option = table; option && option->name; option++)
        if (strlen(option->name) == length && strncasecmp(option->name, setting, length) == 0) return true;
    return false;
}

/* Each setting is the method's, or else SCT's. */
static cbl_status apply_settings(cbl_job *job, state *s, cbl_error *err)
{
    const cbl_upscale_method *method = s->upscaling.method;
    void *options = cbl_pool_alloc(&job->pool, 1, method->run_options_size);
    if (!(s->upscaling.options = options)) return cbl_out_of_memory(err);
    cbl_option_defaults(method->run_options, options);
    cbl_option_defaults(cbl_sct_option_table, &s->sct);
    if (!s->no_sct && !method->skips_sct) s->upscaling.sct = &s->sct;
    for (int i = 0; i < s->settings.count; i++) {
        const char *setting = s->settings.items[i];
        cbl_texts one = {1, {setting}};
        if (method->fit && has_key(method->options, setting))
            return cbl_fail(err, CBL_ERR_USAGE,
                            "--set %s is for 'train upscaler'; a trained model keeps its own", setting);
        if (method->run_options && !has_key(cbl_sct_option_table, setting))
            CBL_TRY(cbl_option_assign(method->run_options, &one, method->name, options, err));
        else if (s->upscaling.sct)
            CBL_TRY(cbl_option_assign(cbl_sct_option_table, &one, "sct", &s->sct, err));
        else
            return cbl_fail(err, CBL_ERR_USAGE, "--set %s has no effect without SCT", setting);
    }
    return CBL_OK;
}

static cbl_status check_adaptation(const cbl_call *call, const state *s, cbl_error *err)
{
    if (s->adapts && !s->model)
        return cbl_fail(err, CBL_ERR_USAGE, "%s has nothing to learn; leave out --adapt",
                        s->upscaling.method->name);
    for (const cbl_option *option = cbl_train_option_table; !s->adapts && option->name; option++)
        if (cbl_call_has(call, option->name))
            return cbl_fail(err, CBL_ERR_USAGE, "--%s is for training; add --adapt", option->name);
    return CBL_OK;
}

static cbl_status adapt(cbl_call *call, state *s, cbl_source *source, cbl_error *err)
{
    s->limits.start_time = cbl_now();
    CBL_TRY(cbl_path_beside(&s->limits.checkpoint, &call->job, call->paths[1], ".checkpoint", err));
    return cbl_adapt(&s->adaptation, &call->job, &s->upscaling, source, &s->limits, err);
}

static cbl_status describe(cbl_call *call, const state *s, double noise, cbl_error *err)
{
    const cbl_upscaling *u = &s->upscaling;
    const cbl_adaptation *a = &s->adaptation;
    json_t *result = call->result =
        json_pack("{so si si si si ss sb}", "output", cbl_json_text(call->paths[1]), "rows", s->enlarged.rows,
                  "cols", s->enlarged.cols, "bands", s->enlarged.bands, "scale", s->scale, "method",
                  u->method->name, "sct", u->sct != NULL);
    bool failed = !result;
    const char *blur = u->blur_is_guess && u->method->any_blur ? "unknown" : s->blur;
    if (u->sct)
        failed |= json_object_update_new(
            result, json_pack("{ss so}", "blur", blur, "noise_deviation", cbl_json_real(noise)));
    if (u->guide)
        failed |= json_object_update_new(
            result, json_pack("{ss so}", "blur", s->blur, "guide", cbl_guide_describe(&s->guide)));
    if (s->adapts)
        failed |= json_object_set_new(result, "adaptation",
                                      json_pack("{sb si so so}", "kept", a->model != NULL, "steps", a->steps,
                                                "gain_before_db", cbl_json_real(a->before), "gain_after_db",
                                                cbl_json_real(a->after)));
    return failed ? cbl_out_of_memory(err) : CBL_OK;
}

static cbl_status prepare(cbl_call *call, void *data, cbl_model **model, cbl_error *err)
{
    state *s = data;
    s->model = s->many.model;
    CBL_TRY(choose_method(&call->job, s, err));
    CBL_TRY(apply_settings(&call->job, s, err));
    if (model) *model = s->model;
    return check_adaptation(call, s, err);
}

static cbl_status run(cbl_call *call, void *data, cbl_error *err)
{
    state *s = data;
    cbl_job *job = &call->job;
    CBL_TRY(cbl_many_refuse_options(&s->many, err));
    CBL_TRY(prepare(call, s, NULL, err));
    CBL_TRY(cbl_open_cube(&s->source, job, call->paths[0], &s->read, err));
    cbl_source *source = s->source;
    if (s->guide.path) CBL_TRY(open_guide(job, s, &source, err));
    CBL_TRY(choose_blur(job, s, err));
    s->enlarged = cbl_cube_rescaled(&source->info, s->scale, 1);
    CBL_TRY(cbl_create_cube(&s->sink, job, call->paths[1], &s->enlarged, &s->write, err));

    double noise;
    s->upscaling.model = s->model;
    s->upscaling.scale = s->scale;
    cbl_upscale_report *report;
    cbl_sink *sink = s->sink;
    CBL_TRY(cbl_upscale_report_start(&report, &s->page, job, &s->upscaling, s->blur, source, &sink, err));
    if (s->model && !s->upscaling.method->any_bands)
        CBL_TRY(cbl_reorder_bands(&s->reordering, s->model, &source, &sink, err));
    /* The report keeps the original model, as an adapted one has seen the window that it tests on. */
    cbl_upscaling chosen = s->upscaling;
    if (s->adapts) CBL_TRY(adapt(call, s, source, err));
    if (s->adaptation.model) chosen.model = s->adaptation.model;
    CBL_TRY(cbl_upscale_cube(job, &chosen, source, sink, &noise, err));
    CBL_TRY(describe(call, s, noise, err));
    CBL_TRY(cbl_upscale_report_finish(report, call->result, err));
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
    cbl_source_free(s->source);
    if (!s->many.model) cbl_model_free(s->model);
    cbl_model_free(s->adaptation.model);
}

const cbl_operation cbl_operation_upscale = {
    .groups = {{options_table, 0},
               {cbl_guide_option_table, offsetof(state, guide)},
               {cbl_train_option_table, offsetof(state, limits)},
               {cbl_report_option_table, offsetof(state, page)},
               {cbl_many_option_table, offsetof(state, many)},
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
    static const cbl_many_task task = {&cbl_operation_upscale, .prepare = prepare};
    return cbl_many_run(&task, cubes, count, folder, options, result, err);
}
