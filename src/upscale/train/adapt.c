#include "upscale/train/adapt.h"

#include <math.h>

#include "base/numbers.h"
#include "upscale/train/holdout.h"
#include "upscale/wald.h"

enum { DEFAULT_STEPS = 500, MIN_PATCH = 6 /* small pixels */ };
static const double rate_share = 0.15; /* of the rate that the model was trained with */
static const double min_gain = 0.01;   /* in dB */

typedef struct {
    const cbl_job *job;
    const cbl_upscale_config *config;
    cbl_source *cube, *training;
    cbl_window held_out;
    cbl_model *model;
} adapter;

static cbl_status measure(double *gain, const adapter *a, const cbl_model *model, cbl_error *err)
{
    cbl_upscale_config config = *a->config;
    config.model = model;
    config.blur_is_guess = false;
    cbl_wald_test wald = {0};
    cbl_status status = cbl_wald_test_run(&wald, a->job, &config, a->cube, a->held_out, err);
    *gain = wald.gain;
    cbl_wald_test_free(&wald);
    return status;
}

/* The model's own options, with a lower rate, and a patch small enough to have many positions. */
static cbl_status choose_options(void **options, const adapter *a, int patch, cbl_error *err)
{
    const cbl_upscale_method *method = a->config->method;
    json_t *values = json_copy(a->config->model->options);
    double rate = rate_share * json_number_value(json_object_get(values, "rate"));
    patch = (int)CBL_MIN(patch, json_integer_value(json_object_get(values, "patch")));
    *options = cbl_pool_alloc(&a->model->pool, 1, method->options_size);
    cbl_status status =
        json_object_update_new(values, json_pack("{sf si}", "rate", rate, "patch", patch)) || !*options
            ? cbl_out_of_memory(err)
            : cbl_option_load(method->options, values, *options, err);
    json_decref(values);
    return status;
}

static cbl_status fine_tune(adapter *a, int patch, cbl_train_options limits, int *steps, cbl_error *err)
{
    const cbl_model *start = a->config->model;
    void *options;
    cbl_model_free(a->model);
    CBL_TRY(cbl_model_new(&a->model, CBL_TASK_UPSCALE, start->method, &a->cube->info, err));
    a->model->name = "the adapted model";
    a->model->scale = start->scale;
    a->model->blur = start->blur;
    a->model->has_first_rules = start->has_first_rules;
    CBL_TRY(choose_options(&options, a, patch, err));
    if (!limits.steps && isnan(limits.minutes)) limits.steps = DEFAULT_STEPS;
    cbl_upscaler_fit fit = {.job = a->job,
                            .cubes = &a->training,
                            .cube_count = 1,
                            .snr = NAN,
                            .options = options,
                            .limits = &limits,
                            .model = a->model,
                            .start = start};
    CBL_TRY(a->config->method->fit(&fit, err));
    *steps = fit.summary.steps;
    return CBL_OK;
}

static cbl_status adapt(cbl_adaptation *result, adapter *a, const cbl_train_options *limits, cbl_error *err)
{
    cbl_window training = cbl_split_cube(&a->held_out, a->job, &a->cube->info, a->config->scale);
    int patch = CBL_MIN(training.rows, training.cols) * 2 / 3,
        min_patch = MIN_PATCH * a->config->model->scale;
    if (patch >= min_patch) CBL_TRY(measure(&result->before, a, a->config->model, err));
    if (isnan(result->before)) {
        cbl_notice(a->job, "%s is too small, empty or flat to test an adapted model on, so none is trained",
                   a->cube->name);
        return CBL_OK;
    }
    CBL_TRY(cbl_view_window(&a->training, a->cube, training, err));
    cbl_status status = fine_tune(a, patch, *limits, &result->steps, err);
    /* The smallest patches may still fit between a cube's gaps. */
    if (status == CBL_ERR_INPUT) status = fine_tune(a, min_patch, *limits, &result->steps, err);
    if (status == CBL_ERR_INPUT) {
        cbl_notice(a->job,
                   "no model could be adapted to %s, which may have too many gaps; the original is used",
                   a->cube->name);
        return CBL_OK;
    }
    if (status) return cbl_context(err, status, "--adapt");
    CBL_TRY(measure(&result->after, a, a->model, err));
    bool is_better = result->after >= result->before + min_gain;
    cbl_notice(a->job,
               "adapting changed the gain on the held-out part from %.2f to %.2f dB, so the %s model is used",
               result->before, result->after, is_better ? "adapted" : "original");
    if (is_better) result->model = a->model;
    return CBL_OK;
}

cbl_status cbl_adapt(cbl_adaptation *adaptation, const cbl_job *job, const cbl_upscale_config *config,
                     cbl_source *cube, const cbl_train_options *limits, cbl_error *err)
{
    *adaptation = (cbl_adaptation){.before = NAN, .after = NAN};
    adapter a = {job, config, .cube = cube};
    cbl_status status = adapt(adaptation, &a, limits, err);
    cbl_source_free(a.training);
    if (!adaptation->model) cbl_model_free(a.model);
    return status;
}
