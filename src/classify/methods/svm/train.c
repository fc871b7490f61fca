/* Training an SVM with LIBSVM, and copying the result into a model's arrays. */
#include "classify/methods/svm/solver.h"

#include "base/numbers.h"

enum { MAX_CACHE_BYTES = 1 << 30 };

static void discard_message(const char *text)
{
    (void)text;
}

void cbl_svm_silence(void)
{
    svm_set_print_string_function(discard_message);
}

struct svm_model *cbl_svm_solve(const struct svm_problem *problem, int kernel, cbl_svm_setting setting,
                                size_t cache_bytes)
{
    const struct svm_parameter parameter = {.svm_type = C_SVC,
                                            .kernel_type = kernel,
                                            .gamma = setting.gamma,
                                            .C = setting.c,
                                            .cache_size = (double)cache_bytes / (1 << 20),
                                            .eps = 1e-3,
                                            .shrinking = 1};
    return svm_train(problem, &parameter);
}

/* LIBSVM numbers classes as they first appear, which for sorted samples is our own order. */
static cbl_status store(cbl_archive *state, const struct svm_model *solved, int channels, cbl_error *err)
{
    const int count = solved->l, classes = solved->nr_class, pairs = classes * (classes - 1) / 2;
    float *gamma = cbl_archive_add(state, "svm.gamma", CBL_F32, 1, (int[]){1});
    int32_t *counts = cbl_archive_add(state, "svm.counts", CBL_I32, 1, &classes);
    float *vectors = cbl_archive_add(state, "svm.vectors", CBL_F32, 2, (int[]){count, channels});
    float *weights = cbl_archive_add(state, "svm.weights", CBL_F32, 2, (int[]){count, classes - 1});
    float *thresholds = cbl_archive_add(state, "svm.thresholds", CBL_F32, 1, &pairs);
    if (!gamma || !counts || !vectors || !weights || !thresholds) return cbl_out_of_memory(err);
    *gamma = (float)solved->param.gamma;
    for (int k = 0; k < classes; k++) counts[k] = solved->nSV[k];
    for (int p = 0; p < pairs; p++) thresholds[p] = (float)solved->rho[p];
    for (int v = 0; v < count; v++) {
        for (int c = 0; c < channels; c++) *vectors++ = (float)solved->SV[v][c].value;
        for (int k = 0; k < classes - 1; k++) *weights++ = (float)solved->sv_coef[k][v];
    }
    return CBL_OK;
}

static cbl_status make_problem(struct svm_problem *problem, cbl_pool *pool, const cbl_samples *samples,
                               cbl_error *err)
{
    const size_t count = samples->patches.count;
    const int channels = samples->patches.channels;
    *problem = (struct svm_problem){(int)count, CBL_NEW(pool, double, count),
                                    CBL_NEW(pool, struct svm_node *, count)};
    struct svm_node *node = CBL_NEW(pool, struct svm_node, count, channels + 1);
    if (pool->failed) return cbl_out_of_memory(err);
    for (size_t i = 0; i < count; i++) {
        problem->y[i] = samples->classes[i];
        problem->x[i] = node;
        for (int c = 0; c < channels; c++)
            *node++ = (struct svm_node){c + 1, samples->patches.items[i].corner[c]};
        node++->index = -1;
    }
    return CBL_OK;
}

cbl_status cbl_svm_train(cbl_archive *state, const cbl_job *job, const cbl_samples *samples,
                         cbl_svm_setting setting, cbl_error *err)
{
    const size_t cache = CBL_MIN(job->ram / 4, MAX_CACHE_BYTES);
    const size_t sample_bytes =
        (samples->patches.channels + 1) * (sizeof(struct svm_node) + 2 * sizeof(float)) +
        3 * sizeof(double) * samples->class_count;
    CBL_TRY(cbl_require_memory(job, (double)(samples->patches.count * sample_bytes + cache),
                               "training the SVM", err));
    cbl_pool pool = {0};
    struct svm_problem problem;
    cbl_status status = make_problem(&problem, &pool, samples, err);
    if (!status) {
        cbl_svm_silence();
        struct svm_model *solved = cbl_svm_solve(&problem, setting.gamma > 0 ? RBF : LINEAR, setting, cache);
        status = store(state, solved, samples->patches.channels, err);
        svm_free_and_destroy_model(&solved);
    }
    cbl_pool_free(&pool);
    return status;
}
