#include "classify/validate/validate.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "base/random.h"
#include "classify/validate/confidence.h"
#include "classify/validate/fold_novelty.h"
#include "classify/validate/holdout.h"
#include "classify/validate/probes.h"

enum {
    MAX_SCORED = 50000, /* pixels in a fold; more would not narrow the interval */
    MIN_CUBES = 3,      /* for a method to tune itself by holding out cubes */
};
enum {
    MIN_PROBES = 20,                            /* for an accuracy and a curve */
    MAX_PROBE_GAP = CBL_MAX_LABEL_DISTANCE / 2, /* a probe farther from every label is not near them */
};
/* A fold that lacks whole fields has fewer to confuse, so its probes overstate the accuracy near the labels
 * by several points. Near folds hold out nothing but probes. They are numbered after those of the plan. */
enum {
    MAX_NEAR_FOLDS = 3,
    NEAR_PROBES = 200, /* enough, in all of them */
    ALL_FOLDS = CBL_MAX_FOLDS + MAX_NEAR_FOLDS,
};
_Static_assert(ALL_FOLDS <= 8, "a byte has a bit for each fold");
/* The share of a fold's time for fitting. Scoring takes the rest. */
static const double FITTING_SHARE = 0.85;

typedef struct {
    size_t pixels, right;
} tally;

typedef struct {
    const cbl_validation_request *v;
    const cbl_model *model;
    cbl_job job; /* for the folds, whose progress counts towards `task` */
    cbl_task task;
    int folds, folds_done; /* with the near folds, which come last */
    int planned_folds;     /* without them */
    cbl_holdout_prediction *predictions;
    cbl_outcome *outcomes, *probes; /* of the held-out samples, and of the probes that lay near the labels */
    double *gaps;                   /* from each probe to the nearest training label */
    size_t count, probe_count;
    uint8_t *unknown; /* for each sample, a bit for each fold that would leave it at 0 */
    bool reports;
    tally planned_probes, near_probes; /* by the kind of fold */
    cbl_near_labels near;
    cbl_pool pool, fold_pool;
} validator;

int *cbl_tuning_groups(const cbl_folds *plan, const size_t *indices, size_t count, cbl_pool *pool)
{
    int *groups = CBL_NEW(pool, int, count), cubes = 0;
    bool *seen = CBL_NEW(pool, bool, plan->units);
    if (pool->failed) return NULL;
    if (plan->held_out == CBL_HOLD_CUBES)
        for (size_t i = 0; i < count; i++) {
            const int unit = plan->assignments[indices ? indices[i] : i].unit;
            cubes += !seen[unit];
            seen[unit] = true;
        }
    for (size_t i = 0; i < count; i++) {
        const cbl_fold_assignment *assignment = &plan->assignments[indices ? indices[i] : i];
        groups[i] = cubes >= MIN_CUBES ? assignment->unit : assignment->blob;
    }
    return groups;
}

/* The samples that one fold trains on and tests. It tests only classes that it trains on. In `test`, the
 * probes follow the held-out samples. */
typedef struct {
    size_t *train, *test;
    size_t train_count, test_count, probe_count;
    int test_classes;
} fold_samples;

static bool has_probes(const cbl_validation_request *v)
{
    return v->cube && v->plan->held_out != CBL_HOLD_PIXELS;
}

static cbl_status split_samples(fold_samples *d, cbl_pool *pool, const cbl_validation_request *v, int fold,
                                cbl_error *err)
{
    const size_t count = v->samples->patches.count;
    const int *classes = v->samples->classes;
    *d = (fold_samples){.train = CBL_NEW(pool, size_t, count), .test = CBL_NEW(pool, size_t, count)};
    if (pool->failed) return cbl_out_of_memory(err);
    bool trained[CBL_MAX_CLASSES] = {0}, tested[CBL_MAX_CLASSES] = {0};
    int known = 0;
    for (size_t i = 0; i < count; i++) {
        if (v->plan->assignments[i].excluded >> fold & 1) continue;
        d->train[d->train_count++] = i;
        known += !trained[classes[i]];
        trained[classes[i]] = true;
    }
    if (known > 1)
        for (size_t i = 0; i < count; i++) {
            if (v->plan->assignments[i].fold != fold || !trained[classes[i]]) continue;
            d->test[d->test_count++] = i;
            d->test_classes += !tested[classes[i]];
            tested[classes[i]] = true;
        }
    cbl_random random = cbl_random_stream(v->job->seed, fold);
    if (d->test_count > MAX_SCORED) cbl_random_shuffle(&random, d->test, d->test_count);
    d->test_count = CBL_MIN(d->test_count, MAX_SCORED);
    if (!has_probes(v)) return CBL_OK;
    return cbl_set_probes_aside(d->test + d->test_count, &d->probe_count, d->train, &d->train_count,
                                v->samples, v->plan, fold, err);
}

static bool report_progress(void *user, const cbl_progress *progress)
{
    const validator *self = user;
    const double within = self->v->setup->input.is_network ? progress->fraction : 0;
    return !cbl_task_report(&self->task, (self->folds_done + within) / self->folds, progress->detail,
                            &(cbl_error){0});
}

static cbl_status record_fold(validator *self, int fold, const fold_samples *d, const float *scores,
                              cbl_error *err)
{
    const cbl_samples *samples = self->v->samples;
    cbl_label_positions positions = {0};
    if (d->probe_count)
        CBL_TRY(cbl_label_positions_of(&positions, &self->fold_pool, samples, d->train, d->train_count, err));
    for (size_t i = 0; i < d->test_count + d->probe_count; i++, scores += samples->class_count) {
        const size_t at = d->test[i];
        const int best = cbl_best_class(scores, samples->class_count);
        const cbl_holdout_prediction prediction = {samples->classes[at],
                                                   self->unknown[at] >> fold & 1 ? CBL_UNKNOWN : best,
                                                   self->v->plan->assignments[at].unit};
        const cbl_outcome outcome = {cbl_score_lead(scores, samples->class_count), prediction.truth == best};
        if (i < d->test_count) {
            self->outcomes[self->count] = outcome;
            self->predictions[self->count++] = prediction;
            continue;
        }
        float gap;
        cbl_label_positions_distances(&gap, &positions,
                                      (cbl_window){samples->places[at].row, samples->places[at].col, 1, 1});
        if (gap > MAX_PROBE_GAP) continue;
        tally *own = fold < CBL_MAX_FOLDS ? &self->planned_probes : &self->near_probes;
        own->pixels++;
        own->right += prediction.truth == prediction.predicted;
        if (fold >= CBL_MAX_FOLDS) continue; /* the confidence compares leads from the same models */
        self->gaps[self->probe_count] = gap;
        self->probes[self->probe_count++] = outcome;
    }
    return CBL_OK;
}

/* A near fold has nearly the labels of the final model, so it need not repeat that model's search for
 * settings. Only a spectral method records all that it chose, and takes the same input whatever that was. */
static cbl_status keep_chosen_options(cbl_classifier_setup *setup, cbl_pool *pool, const cbl_model *model,
                                      cbl_error *err)
{
    if (setup->method->family != CBL_SPECTRAL) return CBL_OK;
    cbl_classifier_setup chosen;
    CBL_TRY(cbl_classifier_setup_of_model(&chosen, pool, model, err));
    setup->options = chosen.options;
    return CBL_OK;
}

static cbl_status run_fold(validator *self, int fold, double seconds, cbl_error *err)
{
    const cbl_validation_request *v = self->v;
    cbl_pool *pool = &self->fold_pool;
    fold_samples d;
    cbl_samples all = *v->samples, train, test;
    cbl_classifier_setup setup = *v->setup;
    CBL_TRY(split_samples(&d, pool, v, fold, err));
    if (!d.test_count && !d.probe_count) return CBL_OK;
    if (fold >= CBL_MAX_FOLDS) CBL_TRY(keep_chosen_options(&setup, pool, self->model, err));
    CBL_TRY(cbl_refit_features(&all, &setup, pool, &self->job, self->model, &v->origin, d.train,
                               d.train_count, err));
    CBL_TRY(cbl_samples_select(&train, pool, &all, d.train, d.train_count, err));
    CBL_TRY(cbl_samples_select(&test, pool, &all, d.test, d.test_count + d.probe_count, err));
    train.groups = cbl_tuning_groups(v->plan, d.train, d.train_count, pool);
    float *scores = CBL_NEW(pool, float, test.patches.count, test.class_count);
    if (pool->failed) return cbl_out_of_memory(err);

    cbl_train_options limits = v->limits;
    limits.start_time = cbl_now();
    limits.minutes = isinf(seconds) ? NAN : FITTING_SHARE * seconds / 60;
    CBL_TRY(cbl_fit_and_score(scores, &self->job, self->model, &setup, &limits, &train, &test, err));
    return record_fold(self, fold, &d, scores, err);
}

/* Lists the folds that test anything, starting with the one that tests the most classes. A network runs
 * only that one, and no near folds. */
static cbl_status order_folds(validator *self, int order[ALL_FOLDS], cbl_error *err)
{
    int classes[CBL_MAX_FOLDS];
    for (int fold = 0; fold < self->v->plan->count; fold++) {
        fold_samples d;
        CBL_TRY(split_samples(&d, &self->fold_pool, self->v, fold, err));
        cbl_pool_free(&self->fold_pool);
        if (!(classes[fold] = d.test_classes)) continue;
        int at = self->folds++;
        for (; at > 0 && classes[order[at - 1]] <= classes[fold]; at--) order[at] = order[at - 1];
        order[at] = fold;
    }
    const bool is_network = self->v->setup->input.is_network;
    if (is_network) self->folds = CBL_MIN(self->folds, 1);
    self->planned_folds = self->folds;
    if (is_network || !self->folds || !self->reports || !has_probes(self->v)) return CBL_OK;
    const size_t probes = CBL_MAX(1, self->v->samples->patches.count / CBL_PROBE_EVERY);
    for (int i = 0; i < MAX_NEAR_FOLDS && i * probes < NEAR_PROBES; i++)
        order[self->folds++] = CBL_MAX_FOLDS + i;
    return CBL_OK;
}

/* This comes before the folds, so that the spectra and a fit are never in memory together. */
static cbl_status find_unknown(validator *self, const int *order, cbl_error *err)
{
    cbl_fold_novelty novelty;
    CBL_TRY(cbl_fold_novelty_start(&novelty, &self->fold_pool, self->model, self->v, err));
    cbl_status status = CBL_OK;
    for (const int *fold = order; fold < order + self->folds && !status; fold++) {
        cbl_pool scratch = {0};
        fold_samples d;
        status = split_samples(&d, &scratch, self->v, *fold, err);
        if (!status)
            status = cbl_fold_novelty_mark(self->unknown, *fold, &novelty, d.train, d.train_count, err);
        cbl_pool_free(&scratch);
    }
    cbl_pool_free(&self->fold_pool);
    return status;
}

/* When time is short, this runs fewer folds rather than shorter fits, which would understate the accuracy. */
static cbl_status run_folds(validator *self, cbl_error *err)
{
    const cbl_validation_request *v = self->v;
    const double deadline = isnan(v->limits.minutes) ? INFINITY : cbl_now() + 60 * v->limits.minutes;
    int order[ALL_FOLDS] = {0};
    CBL_TRY(order_folds(self, order, err));
    if (self->reports && v->unknown != 0 && self->folds && cbl_now() < deadline)
        CBL_TRY(find_unknown(self, order, err));
    for (double needed = 0; self->folds_done < self->folds; self->folds_done++) {
        CBL_TRY(cbl_task_report(&self->task, (double)self->folds_done / self->folds, "", err));
        const double start = cbl_now(), left = deadline - start;
        if (left <= needed) break;
        const double seconds = fmin(left, fmax(left / (self->folds - self->folds_done), 2 * v->fit_seconds));
        CBL_TRY(run_fold(self, order[self->folds_done], seconds, err));
        cbl_pool_free(&self->fold_pool);
        needed = cbl_now() - start;
    }
    return CBL_OK;
}

/* Stores the calibration, and measures the accuracy near the labels and how much of the cube lies there. */
static cbl_status calibrate(cbl_model *model, validator *self, cbl_error *err)
{
    const cbl_validation_request *v = self->v;
    cbl_confidence confidence = {.away = cbl_platt_fit(self->outcomes, self->count),
                                 .flatters = cbl_holdout_is_optimistic(v->plan->held_out)};
    if (self->probe_count < MIN_PROBES) return cbl_confidence_store(model, &confidence, err);
    qsort(self->gaps, self->probe_count, sizeof *self->gaps, cbl_compare_reals);
    const double reach = fmax(1, self->gaps[self->probe_count * 9 / 10]); /* within which most probes lay */
    cbl_label_positions *positions = &confidence.positions;
    CBL_TRY(cbl_label_positions_of(positions, &self->pool, v->samples, NULL, v->samples->patches.count, err));
    CBL_TRY(cbl_label_positions_store(model, positions, v->cube, err));
    CBL_TRY(cbl_confidence_fit_near(&confidence, self->probes, self->probe_count, self->outcomes, self->count,
                                    reach, err));
    CBL_TRY(cbl_confidence_store(model, &confidence, err));
    const tally probes = self->near_probes.pixels >= MIN_PROBES ? self->near_probes : self->planned_probes;
    self->near.oa = (double)probes.right / (double)probes.pixels;
    self->near.pixels = (int64_t)probes.pixels;
    return cbl_share_near_labels(&self->near.share, positions, reach, v->cube, err);
}

static cbl_status run(cbl_validation_report **report, cbl_model *model, validator *self, cbl_error *err)
{
    const cbl_validation_request *v = self->v;
    const size_t samples = v->samples->patches.count;
    self->predictions = CBL_NEW(&self->pool, cbl_holdout_prediction, samples);
    self->outcomes = CBL_NEW(&self->pool, cbl_outcome, samples);
    const size_t probes = CBL_MAX_FOLDS * (samples / CBL_PROBE_EVERY + model->classes.count);
    self->probes = CBL_NEW(&self->pool, cbl_outcome, probes);
    self->gaps = CBL_NEW(&self->pool, double, probes);
    self->unknown = CBL_NEW(&self->pool, uint8_t, samples);
    if (self->pool.failed) return cbl_out_of_memory(err);
    CBL_TRY(run_folds(self, err));
    if (self->count) CBL_TRY(calibrate(model, self, err));
    if (!report) return CBL_OK;
    const cbl_holdout_results results = {.plan = v->plan,
                                         .classes = &model->classes,
                                         .predictions = self->predictions,
                                         .count = self->count,
                                         .folds = CBL_MIN(self->folds_done, self->planned_folds),
                                         .out_of_time = self->folds_done < self->planned_folds,
                                         .seed = v->job->seed,
                                         .near = v->cube ? &self->near : NULL};
    return cbl_validation_report_new(report, &model->pool, &results, err);
}

cbl_status cbl_validate(cbl_validation_report **report, cbl_model *model,
                        const cbl_validation_request *request, cbl_error *err)
{
    validator self = {.v = request,
                      .model = model,
                      .reports = report,
                      .near = {.oa = NAN},
                      .job = *request->job,
                      .task = cbl_task_start(request->job, "validating", 0)};
    self.job.listener = (cbl_listener){.progress = report_progress, .user = &self};
    self.job.overwrite = true; /* to replace the checkpoint of an earlier validation */
    const cbl_status status = run(report, model, &self, err);
    cbl_pool_free(&self.fold_pool);
    cbl_pool_free(&self.pool);
    return status;
}
