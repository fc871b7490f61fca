/* The command `train upscaler`: fits a method's network to sharp cubes, and saves the model. */
#include <string.h>

#include "api/call.h"
#include "base/progress.h"
#include "imaging/blur.h"
#include "io/io.h"
#include "report/pages/training.h"
#include "upscale/method.h"
#include "upscale/shipped.h"
#include "upscale/train/generated.h"

typedef struct {
    int scale;
    const char *method_name, *blur, *start_path;
    double snr;
    bool generated;
    cbl_texts settings;
    cbl_train_options limits;
    cbl_read_options read;
    cbl_page page;

    const cbl_upscale_method *method;
    cbl_source **cubes;
    int cube_count;
    cbl_model *model, *start;
    cbl_output output;
} state;

static const cbl_option options_table[] = {
    {CBL_FIELD(state, scale, INT), .required = true, .min = 2, .max = CBL_MAX_SCALE, .placeholder = "R",
     .help = "how many times more pixels the model gives, each way"},
    {CBL_FLAG("method", state, method_name, TEXT), .initial = "eigen", .placeholder = "NAME",
     .help = "a method that learns, from 'cubelens methods'"},
    {CBL_FIELD(state, generated, SWITCH), .help = "train on scenes that cubelens draws, beside any cubes"},
    {CBL_FIELD(state, blur, TEXT), .initial = CBL_DEFAULT_BLUR, .placeholder = "B",
     .help = "the blur to learn to undo: " CBL_BLUR_NAMES},
    {CBL_FIELD(state, snr, REAL), .min = -20, .max = 200, .placeholder = "DB",
     .help = "also learn to remove Gaussian noise at this signal-to-noise ratio"},
    {CBL_FLAG("from", state, start_path, TEXT), .placeholder = "MODEL",
     .help = "start from this model's weights, or from the method's own with 'shipped'"},
    {CBL_FLAG("set", state, settings, TEXTS), .placeholder = "KEY=VALUE",
     .help = "an option of the method; see 'cubelens methods NAME'"},
    {0},
};

static cbl_status choose_method(cbl_job *job, state *s, void **options, cbl_error *err)
{
    cbl_filter blur;
    CBL_TRY(cbl_parse_blur_filter(&blur, s->blur, s->scale, err));
    CBL_TRY(cbl_upscale_method_find(&s->method, s->method_name, err));
    if (!s->method->fit)
        return cbl_fail(err, CBL_ERR_USAGE, "%s has nothing to learn; use it with 'upscale --method %s'",
                        s->method->name, s->method->name);
    if (s->generated && !s->method->any_blur)
        return cbl_fail(err, CBL_ERR_USAGE,
                        "%s trains only on cubes; leave out --generated, or use --method eigen",
                        s->method->name);
    if (!(*options = cbl_pool_alloc(&job->pool, 1, s->method->options_size))) return cbl_out_of_memory(err);
    cbl_option_defaults(s->method->options, *options);
    return cbl_option_assign(s->method->options, &s->settings, s->method->name, *options, err);
}

static cbl_status read_start(cbl_job *job, state *s, cbl_error *err)
{
    if (strcmp(s->start_path, "shipped") == 0)
        return cbl_shipped_model_load(&s->start, s->method->name, s->scale, true, err);
    CBL_TRY(cbl_model_read(&s->start, job, s->start_path, err));
    if (strcmp(s->start->method, s->method->name) == 0) return CBL_OK;
    return cbl_fail(err, CBL_ERR_USAGE, "%s is a model of %s, not of %s", s->start_path, s->start->method,
                    s->method->name);
}

/* The model learns every band that is good in some cube. */
static cbl_status mark_unlearned_bands(state *s, cbl_error *err)
{
    bool *unlearned = CBL_NEW(&s->model->pool, bool, s->model->bands);
    if (!unlearned) return cbl_out_of_memory(err);
    for (int b = 0; b < s->model->bands; b++) {
        unlearned[b] = true;
        for (int i = 0; i < s->cube_count; i++) unlearned[b] &= cbl_band_is_bad(&s->cubes[i]->info, b);
    }
    s->model->bad_bands = unlearned;
    return CBL_OK;
}

/* The first cube gives the model its bands, and the others must agree. */
static cbl_status open_cubes(cbl_call *call, state *s, cbl_error *err)
{
    if (!(s->cubes = CBL_NEW(&call->job.pool, cbl_source *, call->count))) return cbl_out_of_memory(err);
    for (s->cube_count = 0; s->cube_count < call->count - 1;) {
        cbl_source **cube = &s->cubes[s->cube_count];
        CBL_TRY(cbl_open_cube(cube, &call->job, call->paths[s->cube_count++], &s->read, err));
        const cbl_source *first = s->cubes[0];
        if (!s->model)
            CBL_TRY(cbl_model_new(&s->model, CBL_TASK_UPSCALE, s->method->name, &first->info, err));
        if (s->method->any_bands) continue;
        if ((*cube)->info.bands != first->info.bands)
            return cbl_fail(err, CBL_ERR_INPUT,
                            "%s has %d bands, but %s has %d; train on cubes of one sensor", (*cube)->name,
                            (*cube)->info.bands, first->name, first->info.bands);
        CBL_TRY(cbl_model_check_bands(s->model, *cube, err));
    }
    if (!s->model)
        CBL_TRY(cbl_model_new(&s->model, CBL_TASK_UPSCALE, s->method->name,
                              &(cbl_cube_info){.bands = CBL_GENERATED_BANDS}, err));
    s->model->scale = s->scale;
    s->model->blur = s->blur;
    return s->method->any_bands ? CBL_OK : mark_unlearned_bands(s, err);
}

static cbl_status run(cbl_call *call, void *data, cbl_error *err)
{
    state *s = data;
    cbl_job *job = &call->job;
    const char *path = call->paths[call->count - 1];
    void *options;
    if (call->count < 2 && !s->generated)
        return cbl_fail(err, CBL_ERR_USAGE, "give at least one cube to train on, or --generated");
    s->limits.start_time = cbl_now();
    CBL_TRY(choose_method(job, s, &options, err));
    if (s->start_path) CBL_TRY(read_start(job, s, err));
    CBL_TRY(open_cubes(call, s, err));
    CBL_TRY(cbl_train_open_output(&s->output, job, path, &s->limits, err));
    CBL_TRY(cbl_page_open(&s->page, job, err));

    cbl_upscaler_fit fit = {.job = job,
                            .cubes = s->cubes,
                            .cube_count = s->cube_count,
                            .generated = s->generated,
                            .snr = s->snr,
                            .options = options,
                            .limits = &s->limits,
                            .model = s->model,
                            .start = s->start};
    CBL_TRY(s->method->fit(&fit, err));
    if (!(fit.gain >= CBL_MIN_TRAINING_GAIN))
        cbl_notice(
            job,
            "the model is saved, but it is no better than bicubic on its own training cubes (%+.2f dB); "
            "train for longer, or with another --set rate=",
            fit.gain);
    json_t *facts =
        json_pack("{si si si so so}", "steps", fit.summary.steps, "seed", job->seed, "cubes", s->cube_count,
                  "snr", cbl_json_real(s->snr), "training_gain_db", cbl_json_real(fit.gain));
    call->result =
        json_pack("{so ss si sI si sf sf so}", "output", cbl_json_text(path), "method", s->method->name,
                  "scale", s->scale, "parameters", (json_int_t)cbl_params_count_learned(&s->model->params),
                  "steps", fit.summary.steps, "seconds", cbl_now() - s->limits.start_time, "loss",
                  fit.summary.loss, "training_gain_db", cbl_json_real(fit.gain));
    if (json_object_update_new(s->model->training, facts)) return cbl_out_of_memory(err);
    const cbl_training_page trained = {.model = s->model,
                                       .result = call->result,
                                       .sources = call->paths,
                                       .source_count = s->cube_count,
                                       .history = &fit.summary.history};
    CBL_TRY(cbl_report_upscaler_training(&s->page, &trained, err));
    CBL_TRY(cbl_model_write(s->model, &s->output, err));
    return cbl_page_commit(&s->page, call->result, err);
}

static void release(void *data)
{
    state *s = data;
    cbl_page_close(&s->page);
    cbl_output_discard(&s->output);
    cbl_model_free(s->model);
    cbl_model_free(s->start);
    for (int i = 0; i < s->cube_count; i++) cbl_source_free(s->cubes[i]);
}

const cbl_operation cbl_operation_train_upscaler = {
    .groups = {{options_table, 0},
               {cbl_report_option_table, offsetof(state, page)},
               {cbl_train_option_table, offsetof(state, limits)},
               {cbl_read_option_table, offsetof(state, read)}},
    .runs_networks = true,
    .state_size = sizeof(state),
    .run = run,
    .release = release,
};

cbl_status cbl_train_upscaler(const char *const *cubes, int count, const char *model,
                              const cbl_options *options, cbl_result **result, cbl_error *err)
{
    if (result) *result = NULL;
    if (count < 0 || (count && !cubes))
        return cbl_fail(err, CBL_ERR_USAGE, "give at least one cube to train on");
    cbl_pool pool = {0};
    const char **paths = CBL_NEW(&pool, const char *, (size_t)count + 1);
    if (!paths) return cbl_out_of_memory(err);
    if (count) memcpy(paths, cubes, count * sizeof *paths);
    paths[count] = model;
    cbl_status status = cbl_call_run(&cbl_operation_train_upscaler, paths, count + 1, options, result, err);
    cbl_pool_free(&pool);
    return status;
}
