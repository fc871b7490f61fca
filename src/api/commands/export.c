/* cbl_export: writes a saved or shipped network as ONNX. */
#include "export/export.h"

#include "api/call.h"
#include "api/shipped_choice.h"
#include "api/upscale_choice.h"
#include "io/io.h"
#include "io/paths.h"

typedef struct {
    int scale;
    const char *method_name, *cube_path, *blur;
    cbl_texts settings;
    cbl_read_options read;

    cbl_model *model;
    cbl_upscale_choice choice;
    cbl_source *cube;
    cbl_output output;
    cbl_onnx onnx;
} state;

static const cbl_option options_table[] = {
    {CBL_FLAG("method", state, method_name, TEXT), .placeholder = "NAME",
     .help = "in place of MODEL: the upscaling method whose shipped weights to take"},
    {CBL_FIELD(state, scale, INT), .min = 2, .max = CBL_MAX_SCALE, .placeholder = "R",
     .help = "the scale of those weights"},
    {CBL_FLAG("cube", state, cube_path, TEXT), .placeholder = "CUBE",
     .help = "a typical small cube, which gives eigen its components, and sdcnn its bands"},
    {CBL_FIELD(state, blur, TEXT), .placeholder = "B",
     .help = "for eigen, the blur of such cubes, as in 'upscale'"},
    {CBL_FLAG("set", state, settings, TEXTS), .placeholder = "KEY=VALUE",
     .help = "an option of the upscaling method, as in 'upscale'"},
    {0},
};

static cbl_status refuse_flags(const cbl_call *call, const cbl_option *table, const char *reason,
                               cbl_error *err)
{
    for (const cbl_option *option = table; option->name; option++)
        if (cbl_call_has(call, option->name))
            return cbl_fail(err, CBL_ERR_USAGE, "--%s %s", option->name, reason);
    return CBL_OK;
}

static cbl_status configure_upscaler(cbl_job *job, state *s, cbl_error *err)
{
    const cbl_model *model = s->model;
    const cbl_upscale_method *method;
    if (cbl_upscale_method_find(&method, model->method, NULL) || !method->fit)
        return cbl_fail(err, CBL_ERR_INPUT, "%s needs the method '%s', which this cubelens cannot load",
                        model->name, model->method);
    if (s->cube_path && !method->any_bands)
        return cbl_fail(err, CBL_ERR_USAGE, "%s takes the bands that it was trained on; leave out --cube",
                        method->name);
    if (s->blur && !method->any_blur)
        return cbl_fail(err, CBL_ERR_USAGE,
                        "only SCT, which is not exported, would heed --blur with %s; leave it out",
                        method->name);
    void *options = cbl_pool_alloc(&job->pool, 1, method->run_options_size);
    if (!options) return cbl_out_of_memory(err);
    cbl_option_defaults(method->run_options, options);
    if (s->settings.count && !method->run_options)
        return cbl_fail(err, CBL_ERR_USAGE, "%s has nothing to --set once it is trained", method->name);
    CBL_TRY(cbl_option_assign(method->run_options, &s->settings, method->name, options, err));
    s->choice = (cbl_upscale_choice){.scale = model->scale,
                                     .blur = s->blur,
                                     .model = s->model,
                                     .config = {.method = method, .options = options}};
    CBL_TRY(cbl_choose_blur(job, &s->choice, err));
    if (!s->cube_path) return CBL_OK;
    CBL_TRY(cbl_open_cube(&s->cube, job, s->cube_path, &s->read, err));
    return cbl_estimate_unstated_blur(job, &s->choice, s->cube, err);
}

static cbl_status run(cbl_call *call, void *data, cbl_error *err)
{
    state *s = data;
    cbl_job *job = &call->job;
    const char *path = call->paths[call->count - 1];
    if (!cbl_has_extension(path, ".onnx"))
        return cbl_fail(err, CBL_ERR_USAGE, "the output comes last, and must end in .onnx, which %s does not",
                        path);
    if (!s->cube_path)
        CBL_TRY(refuse_flags(call, cbl_read_option_table, "describes a --cube, and none is given", err));
    CBL_TRY(cbl_read_model_or_shipped(&s->model, job, call->count > 1 ? call->paths[0] : NULL, s->method_name,
                                      s->scale, err));
    const bool upscales = s->model->task == CBL_TASK_UPSCALE;
    CBL_TRY(upscales
                ? configure_upscaler(job, s, err)
                : refuse_flags(call, options_table, "is for an upscaler, and this is a classifier", err));
    CBL_TRY(cbl_output_open(&s->output, job, path, err));

    cbl_onnx *onnx = &s->onnx;
    const cbl_status status = upscales ? cbl_export_upscaler(onnx, job, &s->choice.config, s->cube, err)
                                       : cbl_export_classifier(onnx, job, s->model, err);
    if (status) return cbl_context(err, status, "cannot export %s", s->model->name);
    call->result = json_pack("{so so si sO sO}", "output", cbl_json_text(path), "method",
                             cbl_json_text(s->model->method), "opset", CBL_ONNX_OPSET, "inputs", onnx->inputs,
                             "outputs", onnx->outputs);
    if (!call->result) return cbl_out_of_memory(err);
    if (s->choice.estimates_blur && json_object_set_new(call->result, "blur", json_string(s->choice.blur)))
        return cbl_out_of_memory(err);
    return cbl_onnx_write(onnx, &s->output, err);
}

static void release(void *data)
{
    state *s = data;
    cbl_onnx_free(&s->onnx);
    cbl_output_discard(&s->output);
    cbl_source_free(s->cube);
    cbl_model_free(s->model);
}

const cbl_operation cbl_operation_export = {
    .groups = {{options_table, 0}, {cbl_read_option_table, offsetof(state, read)}},
    .state_size = sizeof(state),
    .run = run,
    .release = release,
};

cbl_status cbl_export(const char *model, const char *onnx, const cbl_options *options, cbl_result **result,
                      cbl_error *err)
{
    const char *paths[] = {model, onnx};
    return cbl_call_run(&cbl_operation_export, paths + !model, model ? 2 : 1, options, result, err);
}
