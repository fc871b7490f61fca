/* Trains a classifier: it checks the labelled pixels, fits the preprocessing and the features, gathers the
 * samples, fits the novelty and the method, and validates it. The fit comes before validation so that it has
 * the first claim on
 * --minutes. Validation fits afresh, and takes nothing from it. */
#include <math.h>
#include <stdio.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "classify/features/fit.h"
#include "classify/novelty/fit.h"
#include "classify/preprocess/fit.h"
#include "classify/preprocess/training_light.h"
#include "classify/samples/scenes.h"
#include "classify/samples/unlabelled.h"
#include "classify/table/table.h"
#include "classify/validate/confidence.h"
#include "classify/validate/report_json.h"
#include "classify/validate/validate.h"

enum {
    NETWORK_FOLDS = 4,  /* only one of them is run */
    MAX_SPECTRA = 2500, /* labels to fit the preprocessing and the novelty on */
    FEW_FOLDS = 3,
    MANY_LABELS = 5000, /* with more labels than this, FEW_FOLDS are enough */
};
/* Shares of --minutes: what the fit on all labels may take, and what is always left for calibrating a
 * confidence that the user asked for, however late that fit ends. */
static const double FIT_SHARE = 0.6, CONFIDENCE_SHARE = 0.1;

typedef struct {
    const cbl_job *job;
    const cbl_classifier_request *request;
    cbl_classifier_setup setup; /* the request's, with the unlabelled pixels */
    cbl_model *model;
    bool is_table;
    cbl_scenes scenes;
    cbl_source *first_cube; /* as it was measured; the scenes get the preprocessed cubes */
    cbl_label_stats stats;
    cbl_ground_labels ground; /* of the labels with data */
    bool plans_on_all; /* before any are dropped, as that thins regions out; false if memory is short */
    cbl_folds plan;
    cbl_fit fit;
    cbl_validation_report *report;
    cbl_pool pool;
} trainer;

/* Plans the folds. If that is done on all the labels, it keeps the assignments of those that were drawn. */
static cbl_status plan_folds(trainer *t, bool random, cbl_error *err)
{
    const cbl_method_input *input = &t->setup.input;
    const int folds = input->is_network               ? NETWORK_FOLDS
                      : t->ground.count > MANY_LABELS ? FEW_FOLDS
                                                      : CBL_MAX_FOLDS;
    const cbl_fold_rule rule = {random || t->is_table, folds, cbl_method_reach(input)};
    CBL_TRY(cbl_folds_plan(&t->plan, &t->pool, &t->ground, rule, t->job->seed, err));
    if (t->is_table) cbl_table_separate_rows(&t->plan, &t->ground);
    if (!t->plans_on_all || !t->scenes.drawn) return CBL_OK;
    for (int i = 0, kept = 0; i < t->ground.count; i++)
        if (t->scenes.drawn[i]) t->plan.assignments[kept++] = t->plan.assignments[i];
    return CBL_OK;
}

static cbl_status record_run(const trainer *t, uint32_t checksum, cbl_error *err)
{
    const cbl_classifier_setup *setup = &t->setup;
    json_t *facts = json_pack("{si sI}", "seed", t->job->seed, "data_checksum", (json_int_t)checksum);
    int failed = json_object_update_new(t->model->training, facts);
    failed |=
        json_object_update_new(t->model->options, cbl_option_values(setup->method->options, setup->options));
    if (t->is_table && json_object_get(t->model->options, "reduce"))
        failed |= json_object_set_new(t->model->options, "reduce",
                                      json_string(cbl_reduce_names[setup->input.reduction.reduce]));
    return failed ? cbl_out_of_memory(err) : CBL_OK;
}

static cbl_status place_labels(trainer *t, cbl_error *err)
{
    return cbl_ground_labels_new(&t->ground, &t->pool, t->job, t->scenes.placed, t->scenes.set->count,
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

static cbl_status fit_preprocessing(trainer *t, cbl_pool *scratch, cbl_error *err)
{
    cbl_scene *scenes = t->scenes.items;
    const int count = t->scenes.set->count;
    cbl_samples spectra;
    cbl_preprocessing preprocessing;
    CBL_TRY(cbl_gather_spectra(&spectra, scratch, t->job, scenes, count, &t->model->classes, NULL,
                               MAX_SPECTRA, err));
    const double *log_gains;
    CBL_TRY(cbl_level_training_spectra(&log_gains, &spectra, scratch, count, err));
    CBL_TRY(cbl_preprocessing_fit(&preprocessing, &t->setup.background.light, &t->pool, t->model, t->job,
                                  t->setup.preprocess, &spectra, t->setup.input.discounts_light, err));
    t->first_cube = scenes->cube;
    if (!preprocessing.count) return CBL_OK;
    CBL_TRY(cbl_widen_class_levels(t->model, t->job, &preprocessing, scenes, log_gains, count, err));
    for (int c = 0; c < count; c++) {
        preprocessing.gain.terms[0] = log_gains[c];
        CBL_TRY(cbl_view_preprocessed(&scenes[c].cube, &t->pool, &preprocessing, err));
    }
    return cbl_label_stats_measure(&t->stats, &t->pool, t->job, scenes, count, err);
}

static cbl_status fit_novelty(trainer *t, cbl_pool *scratch, cbl_error *err)
{
    cbl_samples spectra;
    CBL_TRY(cbl_gather_spectra(&spectra, scratch, t->job, t->scenes.items, t->scenes.set->count,
                               &t->model->classes, t->fit.samples.groups, MAX_SPECTRA, err));
    return cbl_novelty_fit(t->model, t->job, &spectra, t->setup.background.light, err);
}

static cbl_status with_scratch(cbl_status (*step)(trainer *, cbl_pool *, cbl_error *), trainer *t,
                               cbl_error *err)
{
    cbl_pool scratch = {0};
    const cbl_status status = step(t, &scratch, err);
    cbl_pool_free(&scratch);
    return status;
}

static cbl_status prepare(trainer *t, const cbl_training_set *set, cbl_error *err)
{
    const cbl_classifier_setup *setup = &t->setup;
    cbl_scenes *scenes = &t->scenes;
    cbl_label_stats *stats = &t->stats;
    cbl_preprocessing steps;
    if (t->is_table) CBL_TRY(cbl_table_check_setup(&t->setup, set, err));
    CBL_TRY(cbl_preprocessing_parse(&steps, setup->preprocess, err));
    CBL_TRY(
        cbl_scenes_open(scenes, stats, t->job, set, t->model, cbl_preprocessing_ignores_gain(&steps), err));
    CBL_TRY(record_run(t, stats->checksum, err));
    t->plans_on_all = scenes->label_count * CBL_GROUND_LABEL_BYTES <= t->job->ram / 2;
    if (t->plans_on_all) CBL_TRY(place_labels(t, err));

    CBL_TRY(with_scratch(fit_preprocessing, t, err));
    cbl_features features;
    CBL_TRY(cbl_features_fit(t->model, t->job, scenes->items, set->count, setup, stats, err));
    CBL_TRY(cbl_features_load(&features, &t->pool, t->job, t->model, setup, true, err));
    CBL_TRY(cbl_scenes_draw(scenes, cbl_max_samples(t->job, &features, &setup->input), err));
    if (!t->plans_on_all) CBL_TRY(place_labels(t, err));
    CBL_TRY(plan_folds(t, false, err));

    cbl_samples *samples = &t->fit.samples;
    CBL_TRY(cbl_gather_samples(samples, &t->pool, t->job, scenes->items, set->count, &t->model->classes,
                               &features, &setup->input, err));
    if (setup->input.needs_unlabelled) CBL_TRY(gather_unlabelled(t, &features, err));
    t->fit.pixels = samples->patches.count;
    samples->groups = cbl_tuning_groups(&t->plan, NULL, samples->patches.count, &t->pool);
    return samples->groups ? with_scratch(fit_novelty, t, err) : cbl_out_of_memory(err);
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
    *fit = (cbl_fit){.job = t->job,
                     .options = t->setup.options,
                     .limits = &limits,
                     .samples = fit->samples,
                     .model = t->model,
                     .scratch = &scratch,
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

/* `elapsed` is the part of --minutes that is gone, in seconds. */
static cbl_status validate(trainer *t, double elapsed, double fit_seconds, cbl_error *err)
{
    const cbl_classifier_request *request = t->request;
    cbl_validation_request v = {.job = t->job,
                                .setup = &t->setup,
                                .samples = &t->fit.samples,
                                .plan = &t->plan,
                                .limits = request->limits,
                                .fit_seconds = fit_seconds,
                                .unknown = request->unknown ? *request->unknown : NAN,
                                .cube = t->ground.cube_count == 1 && !t->is_table ? t->first_cube : NULL,
                                .origin = {t->scenes.items, t->scenes.set->count, &t->stats}};
    v.limits.steps = t->fit.summary.steps;
    v.limits.minutes -= elapsed / 60;
    if (request->needs_confidence)
        v.limits.minutes = fmax(v.limits.minutes, CONFIDENCE_SHARE * request->limits.minutes);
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
        fit->summary.steps ? fit->summary.seconds : fitted - prepared; /* including resumed runs */
    const double elapsed = prepared - start + fitting;
    if (holds_out(t->request)) CBL_TRY(validate(t, elapsed, fitting, err));
    *summary = (cbl_classifier_summary){.pixels = fit->pixels,
                                        .parameters = fit->parameters,
                                        .training = fit->summary,
                                        .seconds = elapsed + cbl_now() - fitted,
                                        .validation = t->report};
    return CBL_OK;
}

size_t cbl_training_set_class_size(const cbl_training_set *set, int id)
{
    size_t pixels = 0;
    for (int c = 0; c < set->count; c++) pixels += cbl_labels_class_size(set->labels[c].labels, id);
    return pixels;
}

cbl_status cbl_classifier_train(cbl_model **model, cbl_classifier_summary *summary, const cbl_job *job,
                                const cbl_training_set *set, const cbl_classifier_request *request,
                                cbl_error *err)
{
    trainer t = {.job = job, .request = request, .setup = request->setup, .is_table = cbl_is_table(set)};
    cbl_status status = cbl_scenes_new_model(model, set, request->setup.method->name, err);
    t.model = *model;
    if (!status) status = train(&t, summary, set, err);
    cbl_scenes_free(&t.scenes);
    cbl_pool_free(&t.pool);
    return status;
}
