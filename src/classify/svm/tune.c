/* Stratified cross-validation over a grid of C and gamma. All the runs of one gamma share a precomputed
 * kernel, and go in parallel. LIBSVM's own cross-validation would draw from the process's rand(). */
#include "classify/svm/solver.h"

#include <math.h>

#include "base/numbers.h"
#include "base/progress.h"

enum {
    FOLDS = 5,
    MOST_SAMPLES = 2000,
    BYTES_PER_PAIR = 64, /* of samples: a distance, a kernel entry, and room for the solvers' caches */
    LOWEST_POWER = -8,   /* of 2, for gamma */
    HIGHEST_POWER = 4,
};

/* Earlier entries win ties, so the usual values come first. */
static const double penalties[] = {100, 10, 1000, 1, 1e4, 0.1, 0.01};

typedef struct {
    const cbl_job *job;
    cbl_samples samples;
    float *distances;        /* squared, between all samples */
    struct svm_node *kernel; /* a row for each sample: its number from 1, its kernel values, an end mark */
    int *fold_of;            /* the fold that tests a sample; -1 for the only one of its class */
    struct svm_problem folds[FOLDS];
    cbl_pool pool;
} search;

static struct svm_node *kernel_row(const search *s, size_t i)
{
    return s->kernel + i * (s->samples.patches.count + 2);
}

/* Returns the mean. */
static double measure_distances(const search *s)
{
    const cbl_patches *patches = &s->samples.patches;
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

static void fill_kernel(const search *s, double gamma)
{
    const size_t n = s->samples.patches.count;
#pragma omp parallel for num_threads(s->job->threads)
    for (size_t i = 0; i < n; i++) {
        struct svm_node *node = kernel_row(s, i);
        *node++ = (struct svm_node){0, (double)i + 1};
        for (size_t j = 0; j < n; j++)
            *node++ = (struct svm_node){(int)j + 1, exp(-gamma * s->distances[i * n + j])};
        node->index = -1;
    }
}

/* Dealing the sorted samples in turn spreads every class evenly over the folds. */
static cbl_status deal_folds(search *s, cbl_error *err)
{
    const int n = (int)s->samples.patches.count, *classes = s->samples.classes;
    for (int i = 0; i < n; i++) {
        bool has_company =
            (i > 0 && classes[i - 1] == classes[i]) || (i + 1 < n && classes[i + 1] == classes[i]);
        s->fold_of[i] = has_company ? i % FOLDS : -1;
    }
    for (int f = 0; f < FOLDS; f++) {
        struct svm_problem *fold = &s->folds[f];
        *fold =
            (struct svm_problem){0, CBL_NEW(&s->pool, double, n), CBL_NEW(&s->pool, struct svm_node *, n)};
        if (s->pool.failed) return cbl_out_of_memory(err);
        for (int i = 0; i < n; i++) {
            if (s->fold_of[i] == f) continue;
            fold->y[fold->l] = classes[i];
            fold->x[fold->l++] = kernel_row(s, i);
        }
    }
    return CBL_OK;
}

static int count_right(const search *s, int fold, double c)
{
    size_t cache = s->job->ram / 2 / s->job->threads;
    struct svm_model *solved = cbl_svm_solve(&s->folds[fold], PRECOMPUTED, (cbl_svm_setting){c, 0}, cache);
    int right = 0;
    for (size_t i = 0; i < s->samples.patches.count; i++)
        if (s->fold_of[i] == fold)
            right += (int)svm_predict(solved, kernel_row(s, i)) == s->samples.classes[i];
    svm_free_and_destroy_model(&solved);
    return right;
}

/* Tries one gamma with each C, and updates the best so far. A run that the deadline cuts off scores nothing.
 */
static void try_gamma(const search *s, double gamma, const double *cs, int c_count, double deadline,
                      cbl_svm_setting *best, int *best_right)
{
    int right[CBL_COUNT(penalties)][FOLDS] = {0};
    fill_kernel(s, gamma);
#pragma omp parallel for num_threads(s->job->threads) schedule(dynamic)
    for (int run = 0; run < c_count * FOLDS; run++)
        if (cbl_now() < deadline)
            right[run / FOLDS][run % FOLDS] = count_right(s, run % FOLDS, cs[run / FOLDS]);
    for (int i = 0; i < c_count; i++) {
        int total = 0;
        for (int f = 0; f < FOLDS; f++) total += right[i][f];
        if (total <= *best_right) continue;
        *best_right = total;
        *best = (cbl_svm_setting){cs[i], gamma};
    }
}

/* The powers of two, outward from the one that suits the samples' spread. Returns their number. */
static int list_gammas(double *gammas, double mean_distance)
{
    int centre = (int)fmax(LOWEST_POWER, fmin(HIGHEST_POWER, round(-log2(mean_distance)))), count = 0;
    for (int away = 0; away <= HIGHEST_POWER - LOWEST_POWER; away++) {
        if (centre + away <= HIGHEST_POWER) gammas[count++] = exp2(centre + away);
        if (away && centre - away >= LOWEST_POWER) gammas[count++] = exp2(centre - away);
    }
    return count;
}

static cbl_status run_search(search *s, cbl_svm_setting *setting, double deadline, cbl_error *err)
{
    const size_t n = s->samples.patches.count;
    s->distances = CBL_NEW(&s->pool, float, n *n);
    s->kernel = CBL_NEW(&s->pool, struct svm_node, n * (n + 2));
    s->fold_of = CBL_NEW(&s->pool, int, n);
    if (s->pool.failed) return cbl_out_of_memory(err);
    CBL_TRY(deal_folds(s, err));

    const cbl_svm_setting given = *setting;
    double gammas[HIGHEST_POWER - LOWEST_POWER + 1] = {given.gamma}, mean_distance = measure_distances(s);
    const int gamma_count = isnan(given.gamma) ? list_gammas(gammas, mean_distance) : 1;
    const double *cs = isnan(given.c) ? penalties : &given.c;
    const int c_count = isnan(given.c) ? CBL_COUNT(penalties) : 1;

    *setting = (cbl_svm_setting){cs[0], gammas[0]};
    int best_right = 0;
    cbl_task task = cbl_task_start(s->job, "choosing C and gamma", 0);
    for (int g = 0; g < gamma_count && cbl_now() < deadline; g++) {
        CBL_TRY(cbl_task_report(&task, (double)g / gamma_count, "", err));
        try_gamma(s, gammas[g], cs, c_count, deadline, setting, &best_right);
    }
    CBL_TRY(cbl_task_report(&task, 1, "", err));
    if (cbl_now() >= deadline) cbl_notice(s->job, "--minutes cut short the search for C and gamma");
    return CBL_OK;
}

cbl_status cbl_svm_tune(cbl_svm_setting *setting, const cbl_job *job, const cbl_samples *samples,
                        double deadline, cbl_error *err)
{
    if (!isnan(setting->c) && !isnan(setting->gamma)) return CBL_OK;
    search s = {.job = job};
    size_t most = (size_t)fmin(MOST_SAMPLES, sqrt((double)job->ram / BYTES_PER_PAIR));
    cbl_svm_silence();
    cbl_status status = cbl_svm_subsample(&s.samples, &s.pool, samples, most, job->seed, err);
    if (!status) status = run_search(&s, setting, deadline, err);
    cbl_pool_free(&s.pool);
    return status;
}
