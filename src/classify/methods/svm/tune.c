/* Tuning an SVM by cross-validation. All the runs of one gamma share a precomputed kernel, and go in
 * parallel. LIBSVM's own cross-validation would draw from the process's rand().
 *
 * Good settings lie along a ridge where C x gamma is about constant, and whose place depends on the data. So
 * the search has no fixed grid: gamma starts from the samples' mean distance, and C follows the ridge.
 *
 * Where classes overlap, giving up a small class costs few errors, or even saves some. So an error weighs
 * 1 / sqrt(the size of its class). Equal weights would aim at the overall accuracy alone, and 1 / size at the
 * average over classes, where a class of a few labels would decide everything. The weights average 1, and
 * errors are compared in units of their standard error, about sqrt(errors). */
#include "classify/methods/svm/solver.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "classify/validate/tuning_folds.h"
#include "labels/labels.h"

enum {
    MAX_SAMPLES = 2000,
    BYTES_PER_PAIR = 64, /* of samples: a distance, a kernel entry, and space for the solvers' caches */
    MANY_ERRORS = 100,
    /* These are powers of 2 for gamma. The search starts at 1 / the mean squared distance. */
    HIGHEST_POWER = 4,
    EXTRA_POWERS = 4,    /* If it starts above the highest, it may go this much further. */
    SMOOTHER_POWERS = 8, /* This far below the start, the kernel is as good as linear. */
    PATIENCE = 2,        /* It goes this far below the best. */
};

/* The highest that gamma |x - y|^2 may be between a typical sample and its nearest. With a sharper kernel,
 * classes are decided by sums below the solver's tolerance, and a good score in the folds is luck. */
static const double MAX_NEIGHBOUR_EXPONENT = 3;

static const double penalties[] = {0.01, 0.1, 1, 10, 100, 1000, 1e4};
enum {
    /* These index the penalties. Higher ones are slow on noise, so they wait until the first has learnt
     * something. The nearest to the preferred one wins a tie. */
    FIRST_PENALTY = 3,
    PREFERRED_PENALTY = 4,
};

typedef struct {
    const cbl_job *job;
    cbl_tuning_folds folds;
    cbl_svm_setting fixed;
    double deadline;
    float *distances;        /* squared, between all samples */
    double mean_distance;    /* their mean */
    double *nearest;         /* squared, from each sample to its nearest, in rising order */
    struct svm_node *kernel; /* a row for each sample: its number from 1, its kernel values, an end mark */
    double weights[CBL_MAX_CLASSES];               /* of an error in each class */
    double majority_errors;                        /* of always answering the commonest class */
    struct svm_problem problems[CBL_TUNING_FOLDS]; /* each fold's training set */
    cbl_pool pool;
} search;

static struct svm_node *kernel_row(const search *s, size_t i)
{
    return s->kernel + i * (s->folds.samples.patches.count + 2);
}

/* Returns the mean. */
static double measure_distances(const search *s)
{
    const cbl_patches *patches = &s->folds.samples.patches;
    const size_t n = patches->count;
#pragma omp parallel for num_threads(s->job->threads) schedule(dynamic, 16)
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < i; j++) {
            const float *x = patches->items[i].corner, *y = patches->items[j].corner;
            float sum = 0;
#pragma omp simd reduction(+ : sum)
            for (int c = 0; c < patches->channels; c++) sum += (x[c] - y[c]) * (x[c] - y[c]);
            s->distances[i * n + j] = s->distances[j * n + i] = sum;
        }
    }
    double total = 0;
    for (size_t i = 0; i < n * n; i++) total += s->distances[i];
    return total / (double)(n * (n - 1));
}

static void measure_nearest(const search *s)
{
    const size_t n = s->folds.samples.patches.count;
    for (size_t i = 0; i < n; i++) {
        s->nearest[i] = INFINITY;
        for (size_t j = 0; j < n; j++)
            if (j != i) s->nearest[i] = CBL_MIN(s->nearest[i], s->distances[i * n + j]);
    }
    qsort(s->nearest, n, sizeof *s->nearest, cbl_compare_reals);
}

/* To a machine with a threshold, -|x - y|^2 / 2 is the same kernel as x . y. Here it is divided by half the
 * mean distance, so that one grid of C suits features of any scale. */
static double kernel_value(const search *s, double gamma, float distance)
{
    return gamma > 0 ? exp(-gamma * distance) : -distance / s->mean_distance;
}

static void fill_kernel(const search *s, double gamma)
{
    const size_t n = s->folds.samples.patches.count;
#pragma omp parallel for num_threads(s->job->threads)
    for (size_t i = 0; i < n; i++) {
        struct svm_node *node = kernel_row(s, i);
        *node++ = (struct svm_node){0, (double)i + 1};
        for (size_t j = 0; j < n; j++)
            *node++ = (struct svm_node){(int)j + 1, kernel_value(s, gamma, s->distances[i * n + j])};
        node->index = -1;
    }
}

static void weigh_classes(search *s)
{
    const cbl_tuning_folds *folds = &s->folds;
    int sizes[CBL_MAX_CLASSES] = {0}, largest = 0;
    for (size_t i = 0; i < folds->tested; i++) sizes[folds->truth[i]]++;
    double roots = 0;
    for (int k = 0; k < folds->samples.class_count; k++) {
        roots += sqrt(sizes[k]);
        largest = CBL_MAX(largest, sizes[k]);
    }
    const double scale = (double)folds->tested / fmax(1, roots);
    for (int k = 0; k < folds->samples.class_count; k++) s->weights[k] = scale / sqrt(CBL_MAX(1, sizes[k]));
    s->majority_errors = (double)folds->tested - scale * sqrt(largest);
}

static cbl_status make_problems(search *s, cbl_error *err)
{
    for (int f = 0; f < CBL_TUNING_FOLDS; f++) {
        const cbl_tuning_fold *fold = &s->folds.items[f];
        const size_t count = fold->train.patches.count;
        struct svm_problem *problem = &s->problems[f];
        *problem = (struct svm_problem){(int)count, CBL_NEW(&s->pool, double, count),
                                        CBL_NEW(&s->pool, struct svm_node *, count)};
        if (s->pool.failed) return cbl_out_of_memory(err);
        for (size_t i = 0; i < count; i++) {
            problem->y[i] = fold->train.classes[i];
            problem->x[i] = kernel_row(s, fold->train_indices[i]);
        }
    }
    return CBL_OK;
}

/* The weighted errors on one fold. They are infinite for a run that the deadline cuts off. */
static double count_errors(const search *s, int index, double c)
{
    const cbl_tuning_fold *fold = &s->folds.items[index];
    if (!fold->test.patches.count) return 0;
    if (cbl_now() >= s->deadline) return INFINITY;
    const size_t cache = s->job->ram / 2 / s->job->threads;
    struct svm_model *solved =
        cbl_svm_solve(&s->problems[index], PRECOMPUTED, (cbl_svm_setting){c, 0}, cache);
    double errors = 0;
    for (size_t i = 0; i < fold->test.patches.count; i++) {
        const int truth = fold->test.classes[i];
        if ((int)svm_predict(solved, kernel_row(s, fold->test_indices[i])) != truth)
            errors += s->weights[truth];
    }
    svm_free_and_destroy_model(&solved);
    return errors;
}

/* Fills the errors of one or two `cs`, with the present kernel. The higher C is slower, so it goes first. */
static void cross_validate(double *errors, const search *s, const double *cs, int count)
{
    double by_fold[2][CBL_TUNING_FOLDS];
#pragma omp parallel for num_threads(s->job->threads) schedule(dynamic)
    for (int run = count * CBL_TUNING_FOLDS - 1; run >= 0; run--) {
        const int i = run / CBL_TUNING_FOLDS, fold = run % CBL_TUNING_FOLDS;
        by_fold[i][fold] = count_errors(s, fold, cs[i]);
    }
    for (int i = 0; i < count; i++) {
        errors[i] = 0;
        for (int fold = 0; fold < CBL_TUNING_FOLDS; fold++) errors[i] += by_fold[i][fold];
    }
}

static bool is_clearly_worse(double errors, double than, double standard_errors)
{
    return errors - than > standard_errors * sqrt(errors);
}

/* Few errors prove nothing: where one class has nearly all the labels, the rest may need a high C. */
static bool is_at_chance(const search *s, double errors)
{
    return errors > fmax(MANY_ERRORS, (double)s->folds.tested / 4) &&
           !is_clearly_worse(s->majority_errors, errors, 1);
}

typedef struct {
    cbl_svm_setting setting;
    double errors;
} trial;

/* Whether the penalty with index `a` beats the one with index `b`. */
static bool beats(const double *errors, int a, int b)
{
    if (errors[a] != errors[b]) return errors[a] < errors[b];
    return abs(a - PREFERRED_PENALTY) < abs(b - PREFERRED_PENALTY);
}

/* Tries the three middle penalties, and goes on from an end that is the best. The preferred one is tried even
 * if the one below it loses, as a small class may appear only there. Each step past it is slower, so the step
 * before must have gained one more standard error. */
static trial best_penalty(const search *s, double gamma)
{
    double errors[CBL_COUNT(penalties)];
    fill_kernel(s, gamma);
    if (!isnan(s->fixed.c)) {
        cross_validate(errors, s, &s->fixed.c, 1);
        return (trial){.setting = {s->fixed.c, gamma}, .errors = errors[0]};
    }
    int best = FIRST_PENALTY - 1;
    cross_validate(errors + best, s, penalties + best, 2);
    if (beats(errors, FIRST_PENALTY, best)) best = FIRST_PENALTY;
    const bool has_learnt = !is_at_chance(s, errors[FIRST_PENALTY]);
    for (int next = PREFERRED_PENALTY; has_learnt && next < CBL_COUNT(penalties); next++) {
        const int excess = next - PREFERRED_PENALTY;
        if (excess && (best != next - 1 || !is_clearly_worse(errors[best - 1], errors[best], excess))) break;
        cross_validate(errors + next, s, penalties + next, 1);
        if (beats(errors, next, best)) best = next;
    }
    for (int next = FIRST_PENALTY - 2; next >= 0 && best == next + 1; next--) {
        cross_validate(errors + next, s, penalties + next, 1);
        if (beats(errors, next, best)) best = next;
    }
    return (trial){.setting = {penalties[best], gamma}, .errors = errors[best]};
}

/* Tries powers of two outward from 2^centre. Each direction ends where it falls far behind the best. Smoother
 * kernels seldom do, as they tend to the linear one, so that direction also ends when it stops gaining. */
static cbl_status best_gamma(trial *best, const search *s, int centre, cbl_error *err)
{
    const double sharpest =
        fmax(centre, floor(log2(MAX_NEIGHBOUR_EXPONENT / s->nearest[s->folds.samples.patches.count / 2])));
    const int highest = (int)fmin(sharpest, centre > HIGHEST_POWER ? centre + EXTRA_POWERS : HIGHEST_POWER);
    cbl_task task = cbl_task_start(s->job, "choosing C and gamma", 0);
    CBL_TRY(cbl_task_report(&task, 0, "", err));
    *best = best_penalty(s, exp2(centre));
    int left[2] = {highest - centre, PATIENCE}; /* upward, downward */
    int done = 1;
    double progress = 0;
    for (int turn = 0; left[0] + left[1] > 0 && cbl_now() < s->deadline; turn++) {
        const int side = turn % 2, away = turn / 2 + 1;
        if (!left[side]) continue;
        progress = fmax(progress, (double)done / (done + left[0] + left[1]));
        CBL_TRY(cbl_task_report(&task, progress, "", err));
        const trial next = best_penalty(s, exp2(side ? centre - away : centre + away));
        done++;
        left[side] = is_clearly_worse(next.errors, best->errors, 3) ? 0 : left[side] - 1;
        if (next.errors < best->errors) {
            *best = next;
            if (side) left[side] = CBL_MIN(PATIENCE, SMOOTHER_POWERS - away);
        }
    }
    return cbl_task_report(&task, 1, "", err);
}

static cbl_status run_search(search *s, cbl_svm_setting *setting, cbl_error *err)
{
    const size_t n = s->folds.samples.patches.count;
    s->distances = CBL_NEW(&s->pool, float, n, n);
    s->kernel = CBL_NEW(&s->pool, struct svm_node, n + 2, n);
    s->nearest = CBL_NEW(&s->pool, double, n);

    if (s->pool.failed) return cbl_out_of_memory(err);
    CBL_TRY(make_problems(s, err));
    weigh_classes(s);

    s->mean_distance = measure_distances(s);
    if (!isnormal(s->mean_distance)) s->mean_distance = 1;
    measure_nearest(s);
    trial best;
    if (isnan(s->fixed.gamma))
        CBL_TRY(best_gamma(&best, s, (int)round(-log2(s->mean_distance)), err));
    else
        best = best_penalty(s, s->fixed.gamma);
    if (cbl_now() >= s->deadline) cbl_notice(s->job, "--minutes cut short the search for C and gamma");
    *setting = best.setting;
    if (setting->gamma == 0) setting->c *= 2 / s->mean_distance;
    return CBL_OK;
}

cbl_status cbl_svm_tune(cbl_svm_setting *setting, const cbl_job *job, const cbl_samples *samples,
                        double deadline, cbl_error *err)
{
    if (!isnan(setting->c) && !isnan(setting->gamma)) return CBL_OK;
    search s = {.job = job, .fixed = *setting, .deadline = deadline};
    size_t max_samples = (size_t)fmin(MAX_SAMPLES, sqrt((double)job->ram / BYTES_PER_PAIR));
    cbl_svm_silence();
    cbl_status status = cbl_tuning_folds_new(&s.folds, &s.pool, samples, max_samples, job->seed, err);
    if (!status) status = run_search(&s, setting, err);
    cbl_pool_free(&s.pool);
    return status;
}
