/* Tuning an SVM by cross-validation over a grid of C and gamma. All the runs of one gamma share a precomputed
 * kernel, and go in parallel. LIBSVM's own cross-validation would draw from the process's rand().
 *
 * The grid's edges cost the most, above all where classes overlap, so they are tried only while the results
 * so far suggest a gain. Counts of errors are compared in units of their standard error, sqrt(errors). */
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
    LOWEST_POWER = -8, /* of 2, for gamma */
    HIGHEST_POWER = 4,
    EXTRA_POWERS = 4, /* if the samples suit a power outside that range, how far past it to search */
};

/* The highest that gamma |x - y|^2 may be between a typical sample and its nearest. With a sharper kernel,
 * classes are decided by sums below the solver's tolerance, and a good score in the folds is luck. */
static const double MAX_NEIGHBOUR_EXPONENT = 3;

/* Earlier entries win ties. The first is slow on noise, so it is tried only if the second has learnt
 * something. Those past the first DEFAULT_PENALTIES are tried only if the one ten times smaller was clearly
 * the best so far. */
static const double penalties[] = {100, 10, 1, 0.1, 0.01, 1000, 1e4};
enum { DEFAULT_PENALTIES = 5 };

typedef struct {
    const cbl_job *job;
    cbl_tuning_folds folds;
    cbl_svm_setting fixed;
    double deadline;
    float *distances;        /* squared, between all samples */
    double mean_distance;    /* their mean */
    double *nearest;         /* squared, from each sample to its nearest, in rising order */
    struct svm_node *kernel; /* a row for each sample: its number from 1, its kernel values, an end mark */
    int majority_errors;     /* of always answering the commonest class */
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

static int count_majority_errors(const cbl_tuning_folds *folds)
{
    int sizes[CBL_MAX_CLASSES] = {0}, largest = 0;
    for (size_t i = 0; i < folds->tested; i++) {
        const int size = ++sizes[folds->truth[i]];
        largest = CBL_MAX(largest, size);
    }
    return (int)folds->tested - largest;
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

/* A run that the deadline cuts off gets every sample wrong. */
static int count_errors(const search *s, int index, double c)
{
    const size_t n = s->folds.samples.patches.count, cache = s->job->ram / 2 / s->job->threads;
    if (cbl_now() >= s->deadline) return (int)n;
    struct svm_model *solved =
        cbl_svm_solve(&s->problems[index], PRECOMPUTED, (cbl_svm_setting){c, 0}, cache);
    const cbl_tuning_fold *fold = &s->folds.items[index];
    int errors = 0;
    for (size_t i = 0; i < fold->test.patches.count; i++)
        errors += (int)svm_predict(solved, kernel_row(s, fold->test_indices[i])) != fold->test.classes[i];
    svm_free_and_destroy_model(&solved);
    return errors;
}

/* Adds the errors of each of `cs`, with the present kernel. */
static void cross_validate(const search *s, const double *cs, int count, int *errors)
{
#pragma omp parallel for num_threads(s->job->threads) schedule(dynamic) reduction(+ : errors[:count])
    for (int run = 0; run < count * CBL_TUNING_FOLDS; run++)
        errors[run / CBL_TUNING_FOLDS] += count_errors(s, run % CBL_TUNING_FOLDS, cs[run / CBL_TUNING_FOLDS]);
}

static bool is_clearly_worse(int errors, int than, double standard_errors)
{
    return errors - than > standard_errors * sqrt(errors);
}

/* Few errors prove nothing: where one class has nearly all the labels, the rest may need a high C. */
static bool is_at_chance(const search *s, int errors)
{
    return errors > CBL_MAX(MANY_ERRORS, (int)s->folds.tested / 4) &&
           !is_clearly_worse(s->majority_errors, errors, 1);
}

typedef struct {
    cbl_svm_setting setting;
    int errors;
} trial;

static trial best_penalty(const search *s, double gamma)
{
    const bool is_free = isnan(s->fixed.c);
    const double *cs = is_free ? penalties : &s->fixed.c;
    int errors[CBL_COUNT(penalties)] = {0}, tried = is_free ? DEFAULT_PENALTIES : 1, best = 0;
    fill_kernel(s, gamma);
    if (is_free) cross_validate(s, cs + 1, tried - 1, errors + 1);
    if (is_free && is_at_chance(s, errors[1]))
        errors[0] = (int)s->folds.tested;
    else
        cross_validate(s, cs, 1, errors);
    if (!is_free) return (trial){{*cs, gamma}, errors[0]};
    for (int largest = 0; tried < CBL_COUNT(penalties); largest = tried++) {
        bool leads = true;
        for (int i = 0; i < tried; i++)
            leads &= i == largest || is_clearly_worse(errors[i], errors[largest], 1);
        if (!leads) break;
        cross_validate(s, &cs[tried], 1, &errors[tried]);
    }
    for (int i = 1; i < tried; i++)
        if (errors[i] < errors[best]) best = i;
    return (trial){{cs[best], gamma}, errors[best]};
}

/* Tries powers of two outward from 2^centre. Each direction ends where it falls far behind the best. */
static cbl_status best_gamma(trial *best, const search *s, int centre, cbl_error *err)
{
    const int lowest = centre < LOWEST_POWER ? centre - EXTRA_POWERS : LOWEST_POWER;
    const double sharpest =
        fmax(centre, floor(log2(MAX_NEIGHBOUR_EXPONENT / s->nearest[s->folds.samples.patches.count / 2])));
    const int highest = (int)fmin(sharpest, centre > HIGHEST_POWER ? centre + EXTRA_POWERS : HIGHEST_POWER);
    const int grid = highest - lowest + 1;
    cbl_task task = cbl_task_start(s->job, "choosing C and gamma", 0);
    CBL_TRY(cbl_task_report(&task, 0, "", err));
    *best = best_penalty(s, exp2(centre));
    int left[2] = {highest - centre, centre - lowest}; /* upward, downward */
    for (int turn = 0; left[0] + left[1] > 0 && cbl_now() < s->deadline; turn++) {
        const int side = turn % 2, away = turn / 2 + 1;
        if (!left[side]) continue;
        CBL_TRY(cbl_task_report(&task, 1 - (double)(left[0] + left[1]) / grid, "", err));
        trial next = best_penalty(s, exp2(side ? centre - away : centre + away));
        left[side] = is_clearly_worse(next.errors, best->errors, 3) ? 0 : left[side] - 1;
        if (next.errors < best->errors) *best = next;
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
    s->majority_errors = count_majority_errors(&s->folds);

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
