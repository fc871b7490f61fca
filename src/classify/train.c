/* Training: survey the labelled pixels, freeze the preprocessing, gather the samples, fit, and validate. The
 * fit comes first, so that it has the first claim on --minutes; validation starts afresh, and learns nothing
 * from it. */
#include <math.h>
#include <stdio.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "classify/samples/scenes.h"
#include "classify/samples/unlabelled.h"
#include "classify/validate/confidence.h"
#include "classify/validate/report_json.h"
#include "classify/validate/validate.h"

enum {
    NETWORK_FOLDS = 4, /* of which one is run */
    FEW_FOLDS = 3,
    MANY_LABELS = 5000, /* beyond which those do */
};
/* Of --minutes, for the fit on all labels; and for a confidence that was asked for, however late that fit
 * ends. */
static const double FIT_SHARE = 0.6, MIN_SHARE = 0.1;

typedef struct {
    const cbl_job *job;
    const cbl_classifier_request *request;
    cbl_classifier_setup setup; /* the request's, with the unlabelled pixels */
    cbl_model *model;
    cbl_scenes scenes;
    cbl_survey survey;
    cbl_sites sites;   /* of the labels with data */
    bool plans_on_all; /* A draw thins regions out, so they are found before it, if memory allows. */
    cbl_folds plan;
    cbl_fit fit;
    cbl_validation_report *report;
    cbl_pool pool;
} trainer;

/* Of the labels that were planned on, keeps the roles of those drawn. */
static cbl_status plan_folds(trainer *t, bool random, cbl_error *err)
{
    const cbl_method_input *input = &t->setup.input;
    const int folds = input->is_network              ? NETWORK_FOLDS
                      : t->sites.count > MANY_LABELS ? FEW_FOLDS
                                                     : CBL_MAX_FOLDS;
    const cbl_fold_rule rule = {random, folds, cbl_method_reach(input)};
    CBL_TRY(cbl_folds_plan(&t->plan, &t->pool, &t->sites, rule, t->job->seed, err));
    for (int i = 0, kept = 0; t->plans_on_all && t->scenes.drawn && i < t->sites.count; i++)
        if (t->scenes.drawn[i]) t->plan.roles[kept++] = t->plan.roles[i];
    return CBL_OK;
}

static cbl_status record_run(const trainer *t, uint32_t checksum, cbl_error *err)
{
    const cbl_classifier_setup *setup = &t->setup;
    json_t *facts = json_pack("{si sI}", "seed", t->job->seed, "data_checksum", (json_int_t)checksum);
    int failed = json_object_update_new(t->model->training, facts);
    failed |=
        json_object_update_new(t->model->options, cbl_option_values(setup->method->options, setup->options));
    return failed ? cbl_out_of_memory(err) : CBL_OK;
}

static cbl_status find_sites(trainer *t, cbl_error *err)
{
    return cbl_sites_of_labels(&t->sites, &t->pool, t->job, t->scenes.placed, t->scenes.set->count,
                               &t->model->classes, err);
}

static cbl_status gather_unlabelled(trainer *t, const cbl_features *features, cbl_error *err)
{
    cbl_patches *patches = &t->setup.background.unlabelled;
    CBL_TRY(cbl_gather_unlabelled(patches, &t->pool, t->job, t->scenes.items, t->scenes.set->count, features,
                                  t->setup.input.margin, err));
    cbl_notice(t->job,
               "also learning from %zu pixels without their labels, so a test on this scene is transductive",
               patches->count);
    return json_object_set_new(t->model->training, "unlabelled_pixels",
                               json_integer((json_int_t)patches->count))
               ? cbl_out_of_memory(err)
               : CBL_OK;
}

static cbl_status prepare(trainer *t, const cbl_training_set *set, cbl_error *err)
{
    const cbl_classifier_setup *setup = &t->setup;
    cbl_scenes *scenes = &t->scenes;
    cbl_survey *survey = &t->survey;
    CBL_TRY(cbl_scenes_open(scenes, survey, t->job, set, t->model, err));
    CBL_TRY(record_run(t, survey->checksum, err));
    t->plans_on_all = scenes->label_count * CBL_SITE_BYTES <= t->job->ram / 2;
    if (t->plans_on_all) CBL_TRY(find_sites(t, err));

    cbl_features features;
    CBL_TRY(cbl_features_fit(t->model, t->job, scenes->items, set->count, &setup->input, survey, err));
    CBL_TRY(cbl_features_load(&features, &t->pool, t->job, t->model, setup, true, err));
    CBL_TRY(cbl_scenes_draw(scenes, cbl_most_samples(t->job, &features, &setup->input), err));
    if (!t->plans_on_all) CBL_TRY(find_sites(t, err));
    CBL_TRY(plan_folds(t, false, err));

    cbl_samples *samples = &t->fit.samples;
    CBL_TRY(cbl_gather_samples(samples, &t->pool, t->job, scenes->items, set->count, &t->model->classes,
                               &features, &setup->input, err));
    if (setup->input.needs_unlabelled) CBL_TRY(gather_unlabelled(t, &features, err));
    t->fit.pixels = samples->patches.count;
    samples->groups = cbl_tuning_groups(&t->plan, NULL, samples->patches.count, &t->pool);
    return samples->groups ? CBL_OK : cbl_out_of_memory(err);
}

static bool holds_out(const cbl_classifier_request *request)
{
    return request->scheme != CBL_VALIDATE_NONE || request->needs_confidence;
}

static cbl_status fit_method(trainer *t, cbl_error *err)
{
    const cbl_classifier_request *request = t->request;
    cbl_train_options limits = request->limits;
    if (holds_out(request) && !(limits.steps && t->setup.input.is_network)) limits.minutes *= FIT_SHARE;
    if (request->held_out_checkpoint && t->job->overwrite && !limits.resume)
        remove(request->held_out_checkpoint);

    cbl_pool scratch = {0};
    cbl_fit *fit = &t->fit;
    *fit = (cbl_fit){t->job,
                     t->setup.options,
                     &limits,
                     fit->samples,
                     t->model,
                     &scratch,
                     .pixels = fit->pixels,
                     .background = t->setup.background};
    const cbl_status status = t->setup.method->fit(fit, err);
    cbl_pool_free(&scratch);
    fit->limits = NULL;
    fit->scratch = NULL;
    CBL_TRY(status);
    json_t *facts = json_pack("{sI si}", "pixels", (json_int_t)fit->pixels, "steps", fit->summary.steps);
    return json_object_update_new(t->model->training, facts) ? cbl_out_of_memory(err) : CBL_OK;
}

/* `spent` is the part of --minutes that is gone, in seconds. */
static cbl_status validate(trainer *t, double spent, double fit_seconds, cbl_error *err)
{
    const cbl_classifier_request *request = t->request;
    cbl_validation v = {t->job,
                        &t->setup,
                        &t->fit.samples,
                        &t->plan,
                        request->limits,
                        fit_seconds,
                        t->sites.cube_count == 1 ? t->scenes.items->cube : NULL,
                        {t->scenes.items, t->scenes.set->count, &t->survey}};
    v.limits.steps = t->fit.summary.steps;
    v.limits.minutes -= spent / 60;
    if (request->needs_confidence)
        v.limits.minutes = fmax(v.limits.minutes, MIN_SHARE * request->limits.minutes);
    v.limits.checkpoint = request->held_out_checkpoint;
    if (request->scheme == CBL_VALIDATE_RANDOM) CBL_TRY(plan_folds(t, true, err));

    CBL_TRY(cbl_validate(request->scheme == CBL_VALIDATE_NONE ? NULL : &t->report, t->model, &v, err));
    if (t->report) CBL_TRY(cbl_validation_report_store(t->model, t->report, err));
    if (cbl_has_confidence(t->model) || request->scheme == CBL_VALIDATE_RANDOM) return CBL_OK;
    /* Without regions to hold out, single pixels can still calibrate the confidence. */
    CBL_TRY(plan_folds(t, true, err));
    return cbl_validate(NULL, t->model, &v, err);
}

static cbl_status train(trainer *t, cbl_classifier_summary *summary, const cbl_training_set *set,
                        cbl_error *err)
{
    const double start = t->request->limits.start_time > 0 ? t->request->limits.start_time : cbl_now();
    CBL_TRY(prepare(t, set, err));
    const double prepared = cbl_now();
    CBL_TRY(fit_method(t, err));
    const cbl_fit *fit = &t->fit;
    const double fitted = cbl_now();
    const double fitting =
        fit->summary.steps ? fit->summary.seconds : fitted - prepared; /* of all its runs */
    const double spent = prepared - start + fitting;
    if (holds_out(t->request)) CBL_TRY(validate(t, spent, fitting, err));
    *summary = (cbl_classifier_summary){.pixels = fit->pixels,
                                        .parameters = fit->parameters,
                                        .training = fit->summary,
                                        .seconds = spent + cbl_now() - fitted,
                                        .validation = t->report};
    return CBL_OK;
}

cbl_status cbl_classifier_train(cbl_model **model, cbl_classifier_summary *summary, const cbl_job *job,
                                const cbl_training_set *set, const cbl_classifier_request *request,
                                cbl_error *err)
{
    trainer t = {.job = job, .request = request, .setup = request->setup};
    cbl_status status = cbl_scenes_new_model(model, set, request->setup.method->name, err);
    t.model = *model;
    if (!status) status = train(&t, summary, set, err);
    cbl_scenes_free(&t.scenes);
    cbl_pool_free(&t.pool);
    return status;
}
