#include "api/upscale_choice.h"

#include <string.h>
#include <strings.h>

#include "imaging/blur.h"
#include "upscale/blur/estimate.h"
#include "upscale/shipped.h"

const cbl_option cbl_upscale_choice_table[] = {
    {CBL_FIELD(cbl_upscale_choice, scale, INT), .min = 2, .max = CBL_MAX_SCALE, .placeholder = "R",
     .help = "how many times more pixels each way; a --model or --guide has its own"},
    {CBL_FLAG("method", cbl_upscale_choice, method_name, TEXT), .placeholder = "NAME",
     .help = "a method from 'cubelens methods', with its shipped weights"},
    {CBL_FLAG("model", cbl_upscale_choice, model_path, TEXT), .placeholder = "FILE",
     .help = "a model from 'train upscaler', in place of --method"},
    {CBL_FIELD(cbl_upscale_choice, blur, TEXT), .placeholder = "B",
     .help = "the blur of IN: " CBL_BLUR_NAMES "; estimated unless given"},
    {CBL_FLAG("no-sct", cbl_upscale_choice, no_sct, SWITCH),
     .help = "leave out SCT, which corrects the result to agree with IN"},
    {CBL_FLAG("no-limits", cbl_upscale_choice, no_limits, SWITCH),
     .help = "allow negative values and any overshoot, as the published methods do"},
    {CBL_FLAG("set", cbl_upscale_choice, settings, TEXTS), .placeholder = "KEY=VALUE",
     .help = "an option of the method or of SCT; see 'cubelens methods'"},
    {0},
};

static cbl_status read_model(cbl_job *job, cbl_upscale_choice *c, cbl_error *err)
{
    if (!c->model) CBL_TRY(cbl_model_read(&c->model, job, c->model_path, err));
    const cbl_model *model = c->model;
    if (model->task != CBL_TASK_UPSCALE)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "%s is a classifier, not an upscaler; make one with 'train upscaler'", model->name);
    if (cbl_upscale_method_find(&c->config.method, model->method, NULL) || !c->config.method->fit)
        return cbl_fail(err, CBL_ERR_INPUT, "%s needs the method '%s', which this cubelens cannot load",
                        model->name, model->method);
    if (c->method_name && strcasecmp(c->method_name, model->method) != 0)
        return cbl_fail(err, CBL_ERR_USAGE, "%s is a model of %s, not of %s; give only --model", model->name,
                        model->method, c->method_name);
    if (c->scale && c->scale != model->scale)
        return cbl_fail(err, CBL_ERR_USAGE, "%s was trained for scale %d, not %d; leave out --scale",
                        model->name, model->scale, c->scale);
    c->scale = model->scale;
    if (model->has_first_rules)
        cbl_notice(job,
                   "%s was saved by cubelens 0.1.0, so it runs as it did then: without physical limits, and "
                   "without the estimate of the blur",
                   model->name);
    return CBL_OK;
}

cbl_status cbl_choose_upscale_method(cbl_job *job, cbl_upscale_choice *c, cbl_error *err)
{
    if (c->model_path) return read_model(job, c, err);
    CBL_TRY(cbl_upscale_method_find(&c->config.method, c->method_name, err));
    if (c->config.method->needs_guide)
        return cbl_fail(err, CBL_ERR_USAGE, "%s takes its detail from a sharper image; give that as --guide",
                        c->config.method->name);
    if (!c->scale) return cbl_fail(err, CBL_ERR_USAGE, "give --scale, a trained --model or a --guide");
    const cbl_upscale_method *method = c->config.method;
    return method->fit && !c->model
               ? cbl_shipped_model_load(&c->model, method->name, c->scale, method->any_blur, err)
               : CBL_OK;
}

/* Whether neither the user has stated the blur, nor a model by being trained for another than the default. */
static bool is_guess(const char *stated, const cbl_model *model)
{
    return !stated && (!model || strcasecmp(model->blur, CBL_DEFAULT_BLUR) == 0);
}

cbl_status cbl_choose_blur(const cbl_job *job, cbl_upscale_choice *c, cbl_error *err)
{
    c->config.blur_is_guess = is_guess(c->blur, c->model);
    const bool heeds_blur = c->config.sct || c->config.method->any_blur || c->config.guide;
    c->estimates_blur = heeds_blur && c->config.blur_is_guess && !(c->model && c->model->has_first_rules);
    c->config.model = c->model;
    c->config.scale = c->scale;
    c->config.limits = !c->no_limits && !(c->model && c->model->has_first_rules);
    if (!c->blur) c->blur = c->model ? c->model->blur : CBL_DEFAULT_BLUR;
    if (c->model && !c->config.method->any_blur && strcasecmp(c->blur, c->model->blur) != 0)
        cbl_notice(job, "%s was trained for the blur %s; one trained with --blur %s would do better",
                   c->model->name, c->model->blur, c->blur);
    CBL_TRY(cbl_parse_blur_filter(&c->config.blur, c->blur, c->scale, err));
    c->config.guide_blur = c->config.blur;
    return CBL_OK;
}

cbl_status cbl_estimate_unstated_blur(cbl_job *job, cbl_upscale_choice *c, cbl_source *cube, cbl_error *err)
{
    cbl_upscale_config *config = &c->config;
    if (!c->estimates_blur) return CBL_OK;
    cbl_blur blur;
    CBL_TRY(cbl_blur_of_cube(&blur, job, cube, c->scale, err));
    if (!(c->blur = cbl_blur_name(&job->pool, blur))) return cbl_out_of_memory(err);
    config->blur = cbl_filter_of_blur(blur, c->scale);
    if (config->guide) return CBL_OK; /* a method may still find a better blur from the guide */
    config->guide_blur = config->blur;
    config->blur_is_guess = false;
    return CBL_OK;
}

/* Each setting is the method's, or else SCT's. */
cbl_status cbl_apply_upscale_settings(cbl_job *job, cbl_upscale_choice *c, cbl_error *err)
{
    const cbl_upscale_method *method = c->config.method;
    void *options = cbl_pool_alloc(&job->pool, 1, method->run_options_size);
    if (!(c->config.options = options)) return cbl_out_of_memory(err);
    cbl_option_defaults(method->run_options, options);
    cbl_option_defaults(cbl_sct_option_table, &c->sct);
    if (!c->no_sct && !method->skips_sct) c->config.sct = &c->sct;
    for (int i = 0; i < c->settings.count; i++) {
        const char *setting = c->settings.items[i];
        cbl_texts one = {1, {setting}};
        if (method->fit && cbl_option_is_set_by(method->options, setting))
            return cbl_fail(err, CBL_ERR_USAGE,
                            "--set %s is for 'train upscaler'; a trained model keeps its own", setting);
        if (method->run_options && !cbl_option_is_set_by(cbl_sct_option_table, setting))
            CBL_TRY(cbl_option_assign(method->run_options, &one, method->name, options, err));
        else if (c->config.sct)
            CBL_TRY(cbl_option_assign(cbl_sct_option_table, &one, "sct", &c->sct, err));
        else
            return cbl_fail(err, CBL_ERR_USAGE, "--set %s has no effect without SCT", setting);
    }
    return CBL_OK;
}
