/* How much the ground around a pixel helps, by cross-validation on single labels. That tells whether
 * neighbours share their class, which they do in fields, and do not in a city at 30 m. Whether a pixel lies
 * in a field that was labelled is another question, which cbl_cascade_mix asks of each pixel. */
#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "classify/methods/cascade/cascade.h"
#include "classify/validate/confidence.h"
#include "classify/validate/tuning_folds.h"

enum { MAX_SAMPLES = 800 };
/* The context gets its full weight if it clearly mends this share of the pixel's errors. */
static const double FULL_GAIN = 0.5;
/* The range is this many times the median d of a held-out label, within these limits. A d of 1 is the mean
 * among all labels. In a field with many labels it is rarely above MIN_RANGE, and in a new field rarely
 * below. */
static const double RANGE_FACTOR = 6, MIN_RANGE = 0.1, MAX_RANGE = 0.5;

typedef struct {
    cbl_tuning_folds folds;
    cbl_cascade cascade;     /* of the last fold, for its constants */
    cbl_cascade_parts parts; /* of the tested samples, fold after fold */
    size_t tested;
    cbl_pool pool, fold_pool;
} trial;

static cbl_status run_fold(trial *t, const cbl_tuning_fold *fold, const cbl_cascade_fitting *fitting,
                           cbl_error *err)
{
    const size_t count = fold->test.patches.count, classes = fold->test.class_count;
    cbl_cascade_fitting own = *fitting;
    own.deadline = INFINITY;
    size_t used;
    CBL_TRY(cbl_cascade_fit_mixed(&t->cascade, &used, &t->fold_pool, &own, &fold->train, true, err));
    float *scratch = CBL_NEW(&t->fold_pool, float, cbl_cascade_scratch_size(&t->cascade, count));
    if (!scratch) return cbl_out_of_memory(err);
    const cbl_cascade_parts parts = {t->parts.pixel + fold->first * classes,
                                     t->parts.context + fold->first * classes,
                                     t->parts.nearest + fold->first};
    cbl_cascade_score_parts(parts, &t->cascade, fold->test.patches.items, count, scratch);
    t->tested = fold->first + count;
    return CBL_OK;
}

/* The gain is the errors that the context mends, less those that it makes, less the standard error of that.
 * Pixels of a small class get no context, and do not count. */
static float weight_of(const trial *t, int classes)
{
    double errors = 0, mended = 0, spoilt = 0;
    for (size_t i = 0; i < t->tested; i++) {
        if (t->parts.nearest[i] == 0) continue;
        const int truth = t->folds.truth[i];
        const bool pixel_is_right = cbl_best_class(t->parts.pixel + i * classes, classes) == truth;
        const bool context_is_right = cbl_best_class(t->parts.context + i * classes, classes) == truth;
        errors += !pixel_is_right;
        mended += context_is_right && !pixel_is_right;
        spoilt += pixel_is_right && !context_is_right;
    }
    return errors > 0
               ? (float)fmax(0, fmin(1, (mended - spoilt - sqrt(mended + spoilt)) / (FULL_GAIN * errors)))
               : 0;
}

static cbl_status find_range(cbl_cascade_evidence *evidence, trial *t, cbl_error *err)
{
    double *kernels = CBL_NEW(&t->pool, double, t->tested);
    if (!kernels) return cbl_out_of_memory(err);
    for (size_t i = 0; i < t->tested; i++) kernels[i] = t->parts.nearest[i];
    qsort(kernels, t->tested, sizeof *kernels, cbl_compare_reals);
    const double median = -log(kernels[t->tested / 2]) / t->cascade.ridges[1].gamma;
    evidence->range = (float)fmax(MIN_RANGE, fmin(MAX_RANGE, RANGE_FACTOR * median));
    return CBL_OK;
}

static cbl_status calibrate(cbl_cascade_evidence *evidence, trial *t, int classes, cbl_error *err)
{
    cbl_outcome *outcomes = CBL_NEW(&t->pool, cbl_outcome, t->tested);
    if (!outcomes) return cbl_out_of_memory(err);
    t->cascade.context_weight = evidence->weight;
    t->cascade.context_range = evidence->range;
    cbl_cascade_mix(t->parts, &t->cascade, t->tested);
    for (size_t i = 0; i < t->tested; i++) {
        const float *scores = t->parts.pixel + i * classes;
        outcomes[i] = (cbl_outcome){cbl_score_lead(scores, classes),
                                    cbl_best_class(scores, classes) == t->folds.truth[i]};
    }
    evidence->calibration = cbl_platt_fit(outcomes, t->tested);
    evidence->is_calibrated = true;
    return CBL_OK;
}

static cbl_status run(cbl_cascade_evidence *evidence, trial *t, const cbl_cascade_fitting *fitting,
                      cbl_samples samples, cbl_error *err)
{
    const int classes = samples.class_count;
    samples.groups = NULL;
    CBL_TRY(cbl_tuning_folds_new(&t->folds, &t->pool, &samples, MAX_SAMPLES, fitting->job->seed, err));
    t->parts = (cbl_cascade_parts){CBL_NEW(&t->pool, float, t->folds.tested, classes),
                                   CBL_NEW(&t->pool, float, t->folds.tested, classes),
                                   CBL_NEW(&t->pool, float, t->folds.tested)};
    if (t->pool.failed) return cbl_out_of_memory(err);
    const cbl_task task = cbl_task_start(fitting->job, "weighing the context", 0);
    for (int i = 0; i < CBL_TUNING_FOLDS; i++) {
        CBL_TRY(cbl_task_report(&task, (double)i / CBL_TUNING_FOLDS, "", err));
        if (t->tested && cbl_now() > fitting->deadline) {
            cbl_notice(fitting->job, "--minutes cut short the cross-validation");
            break;
        }
        if (t->folds.items[i].test.patches.count) CBL_TRY(run_fold(t, &t->folds.items[i], fitting, err));
        cbl_pool_free(&t->fold_pool);
    }
    evidence->weight = weight_of(t, classes);
    if (t->tested) CBL_TRY(find_range(evidence, t, err));
    if (t->tested) CBL_TRY(calibrate(evidence, t, classes, err));
    return cbl_task_report(&task, 1, "", err);
}

cbl_status cbl_cascade_weigh_context(cbl_cascade_evidence *evidence, const cbl_cascade_fitting *fitting,
                                     const cbl_samples *samples, cbl_error *err)
{
    *evidence = (cbl_cascade_evidence){.range = (float)MIN_RANGE};
    trial t = {0};
    const cbl_status status = run(evidence, &t, fitting, *samples, err);
    cbl_pool_free(&t.fold_pool);
    cbl_pool_free(&t.pool);
    return status;
}
