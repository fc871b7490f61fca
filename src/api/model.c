/* Models that stay open between calls. images.c predicts with them. */
#include "api/call.h"
#include "api/shipped_choice.h"
#include "classify/prepared.h"
#include "imaging/blur.h"

typedef struct {
    int scale;
    const char *method_name;
} state;

static const cbl_option options_table[] = {
    {CBL_FLAG("method", state, method_name, TEXT),
     .help = "the upscaling method whose shipped weights to open"},
    {CBL_FIELD(state, scale, INT), .min = 2, .max = CBL_MAX_SCALE, .help = "the scale of those weights"},
    {0},
};

/* The operation that cbl_call_run sees comes first, so that `run` can find the rest. */
typedef struct {
    cbl_operation operation;
    cbl_model *model;
} opening;

/* Preparing it now finds a damaged model at once, and tells its margin. */
static cbl_status prepare_classifier(cbl_model *model, const cbl_job *job, cbl_error *err)
{
    cbl_prepared_classifier *classifier;
    CBL_TRY(cbl_prepared_classifier_acquire(&classifier, model, job, err));
    model->margin = classifier->reach;
    cbl_prepared_classifier_release(classifier);
    return CBL_OK;
}

static cbl_status run(cbl_call *call, void *data, cbl_error *err)
{
    const state *s = data;
    cbl_model **model = &((opening *)call->operation)->model;
    call->result = json_object();
    CBL_TRY(cbl_read_model_or_shipped(model, &call->job, call->count ? call->paths[0] : NULL, s->method_name,
                                      s->scale, err));
    if ((*model)->prepared) return CBL_OK; /* the path named a model that was open already */
    CBL_TRY(cbl_model_freeze(*model, err));
    return (*model)->task == CBL_TASK_CLASSIFY ? prepare_classifier(*model, &call->job, err) : CBL_OK;
}

cbl_status cbl_model_open(cbl_model **model, const char *path, const cbl_options *options, cbl_error *err)
{
    opening o = {
        .operation = {
            .groups = {{options_table, 0}}, .runs_networks = true, .state_size = sizeof(state), .run = run}};
    const cbl_status status = cbl_call_run(&o.operation, &path, path ? 1 : 0, options, NULL, err);
    if (status) cbl_model_free(o.model);
    *model = status ? NULL : o.model;
    return status;
}

cbl_model_info cbl_model_get_info(const cbl_model *model)
{
    return (cbl_model_info){.method = model->method,
                            .bands = model->bands,
                            .wavelengths = model->wavelengths,
                            .scale = model->scale,
                            .classes = model->classes.items,
                            .class_count = model->classes.count,
                            .margin = model->margin};
}
