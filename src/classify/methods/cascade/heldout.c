#include "classify/methods/cascade/heldout.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "classify/validate/brier.h"

enum { MAX_SAMPLES = 1100 };
/* This is added to the variance of a gain. Otherwise a tiny gain on labels that are all classified
 * correctly could pass for a clear one. */
static const double MIN_VARIANCE = 0.25;

/* A neighbour of a held-out sample, and its index in `entries`. */
typedef struct {
    const float *features;
    int entry;
} neighbour_ref;

static int by_address(const void *left, const void *right)
{
    const uintptr_t a = (uintptr_t)((const neighbour_ref *)left)->features,
                    b = (uintptr_t)((const neighbour_ref *)right)->features;
    return (a > b) - (a < b);
}

/* NULL where there is no data. */
static const float *features_at(const cbl_place *place, const int *tap)
{
    const cbl_tile tile = cbl_block_tile(place->block);
    const int row = place->row + tap[0], col = place->col + tap[1];
    const bool inside = cbl_window_holds(tile.window, row, col);
    return inside && tile.valid[cbl_tile_index(&tile, row, col)] ? cbl_tile_pixel(&tile, row, col) : NULL;
}

static float bilateral_weight(const float *a, const float *b, int components, float sharpness)
{
    float distance = 0;
    for (int c = 0; c < CBL_MIN(components, CBL_GUIDANCE_CHANNELS); c++)
        distance += (a[c] - b[c]) * (a[c] - b[c]);
    return expf(-sharpness * distance);
}

/* The last smoothing has the taps of all the others. */
static cbl_status find_neighbours(cbl_heldout_fold *fold, int components, cbl_error *err)
{
    int taps[CBL_MAX_BILATERAL_TAPS][2];
    const int tap_count = cbl_bilateral_taps(cbl_cascade_smoothings[CBL_CASCADE_SMOOTHINGS - 1], taps);
    const size_t entries = fold->split->test.patches.count * CBL_MAX_BILATERAL_TAPS;
    cbl_neighbours *n = &fold->neighbours;
    n->pixels = CBL_NEW(&fold->pool, cbl_patch, entries);
    n->entries = CBL_NEW(&fold->pool, int, entries);
    for (int s = 0; s < CBL_CASCADE_SMOOTHINGS; s++) n->weights[s] = CBL_NEW(&fold->pool, float, entries);
    neighbour_ref *refs = CBL_NEW(&fold->pool, neighbour_ref, entries), *end = refs;
    if (fold->pool.failed) return cbl_out_of_memory(err);
    for (size_t i = 0; i < fold->split->test.patches.count; i++) {
        for (int t = 0; t < tap_count; t++) {
            const float *own = fold->split->test.patches.items[i].corner,
                        *other = features_at(&fold->split->test.places[i], taps[t]);
            if (!other) continue;
            *end++ = (neighbour_ref){other, (int)i * CBL_MAX_BILATERAL_TAPS + t};
            for (int s = 0; s < CBL_CASCADE_SMOOTHINGS; s++)
                if (CBL_MAX(abs(taps[t][0]), abs(taps[t][1])) <=
                    cbl_bilateral_reach(cbl_cascade_smoothings[s]))
                    n->weights[s][end[-1].entry] =
                        bilateral_weight(own, other, components, cbl_cascade_smoothings[s].sharpness);
        }
    }
    qsort(refs, end - refs, sizeof *refs, by_address);
    for (const neighbour_ref *m = refs; m < end; m++) {
        if (m == refs || m->features != m[-1].features) n->pixels[n->count++].corner = m->features;
        n->entries[m->entry] = (int)n->count - 1;
    }
    return CBL_OK;
}

static cbl_status fill_fold(cbl_heldout *folds, int index, cbl_error *err)
{
    cbl_heldout_fold *fold = &folds->folds[index];
    const cbl_tuning_fold *split = fold->split = &folds->splits.items[index];
    for (size_t i = 0; i < split->test.patches.count; i++) {
        size_t leader = split->test.groups ? 0 : i;
        while (leader < i && split->test.groups[leader] != split->test.groups[i]) leader++;
        folds->clusters[split->first + i] = (int)(split->first + leader);
    }
    return find_neighbours(fold, folds->layout.components, err);
}

static void count_groups(cbl_heldout *folds)
{
    double squares = 0, pairs = 0, classes = 0;
    for (size_t i = 0; i < folds->splits.tested; i++) {
        bool is_new_class = true, is_new_pair = true;
        for (size_t j = 0; j < i && is_new_pair; j++) {
            if (folds->splits.truth[j] != folds->splits.truth[i]) continue;
            is_new_class = false;
            is_new_pair = folds->clusters[j] != folds->clusters[i];
        }
        classes += is_new_class;
        pairs += is_new_pair;
        squares += 2 * folds->cluster_sums[folds->clusters[i]]++ + 1;
    }
    folds->effective_groups = (double)(folds->splits.tested * folds->splits.tested) / fmax(1, squares);
    folds->groups_per_class = pairs / fmax(1, classes);
}

cbl_status cbl_heldout_init(cbl_heldout *folds, const cbl_job *job, const cbl_samples *samples,
                            cbl_cascade_layout layout, cbl_error *err)
{
    *folds = (cbl_heldout){.job = *job,
                           .threads = CBL_MIN(job->threads, CBL_TUNING_FOLDS),
                           .classes = samples->class_count,
                           .layout = layout};
    folds->job.threads = 1;
    /* A sample takes a place in each fold's ridges, its scores, and a row in each thread's kernel. */
    const double sample_bytes = 16000 + 150.0 * samples->class_count + 3.0 * MAX_SAMPLES * CBL_TUNING_FOLDS;
    const size_t max_samples = (size_t)fmin(MAX_SAMPLES, 0.4 * (double)job->ram / sample_bytes);
    CBL_TRY(cbl_tuning_folds_new(&folds->splits, &folds->pool, samples, max_samples, job->seed, err));
    const size_t count = folds->splits.tested;
    folds->clusters = CBL_NEW(&folds->pool, int, count);
    folds->cluster_sums = CBL_NEW(&folds->pool, double, count);
    folds->loss_scratch = CBL_NEW(&folds->pool, float, count, 2 * folds->classes + 1);
    if (folds->pool.failed) return cbl_out_of_memory(err);

    for (int f = 0; f < CBL_TUNING_FOLDS; f++) CBL_TRY(fill_fold(folds, f, err));
    count_groups(folds);
    return CBL_OK;
}

void cbl_heldout_free(cbl_heldout *folds)
{
    for (int f = 0; f < CBL_TUNING_FOLDS; f++) cbl_pool_free(&folds->folds[f].pool);
    cbl_pool_free(&folds->pool);
}

static void mix_neighbours(float *scores, const float *around, const int *entries, const float *weights,
                           size_t classes)
{
    float total = 0;
    for (int t = 0; t < CBL_MAX_BILATERAL_TAPS; t++) total += weights[t];
    for (int t = 0; t < CBL_MAX_BILATERAL_TAPS; t++) {
        if (!(weights[t] > 0)) continue;
        for (size_t k = 0; k < classes; k++)
            scores[k] += weights[t] / total * around[entries[t] * classes + k];
    }
}

static cbl_status score_fold(float *scores, const cbl_heldout *folds, cbl_heldout_fold *fold,
                             cbl_pool *scratch, cbl_cascade_member member, int smoothings, cbl_error *err)
{
    const size_t classes = folds->classes, tests = fold->split->test.patches.count;
    size_t used;
    if (!fold->ridges[member.view].count)
        CBL_TRY(cbl_cascade_init_ridge(&fold->ridges[member.view], &fold->pool, &folds->job,
                                       &fold->split->train, folds->layout, member.view, SIZE_MAX, err));
    cbl_ridge ridge = fold->ridges[member.view];
    ridge.gamma = (float)member.gamma;
    CBL_TRY(cbl_ridge_solve(&ridge, scratch, &folds->job, &fold->split->train, member.lambda, INFINITY, &used,
                            err));

    const cbl_neighbours *n = &fold->neighbours;
    float *ridge_scratch = CBL_NEW(scratch, float, cbl_ridge_scratch_size(&ridge));
    float *around = CBL_NEW(scratch, float, smoothings > 1 ? n->count * classes : 0);
    if (scratch->failed) return cbl_out_of_memory(err);
    cbl_ridge_add_scores(scores + fold->split->first * classes, &ridge, fold->split->test.patches.items,
                         tests, ridge_scratch);
    if (smoothings > 1) cbl_ridge_add_scores(around, &ridge, n->pixels, n->count, ridge_scratch);
    for (int s = 1; s < smoothings; s++)
        for (size_t i = 0; i < tests; i++)
            mix_neighbours(scores + (s * folds->splits.tested + fold->split->first + i) * classes, around,
                           n->entries + i * CBL_MAX_BILATERAL_TAPS,
                           n->weights[s] + i * CBL_MAX_BILATERAL_TAPS, classes);
    return CBL_OK;
}

cbl_status cbl_heldout_score(float *scores, cbl_heldout *folds, cbl_cascade_member member, int smoothings,
                             cbl_error *err)
{
    cbl_status statuses[CBL_TUNING_FOLDS] = {0};
    cbl_error errors[CBL_TUNING_FOLDS];
    memset(scores, 0, smoothings * folds->splits.tested * folds->classes * sizeof *scores);
#pragma omp parallel for num_threads(folds->threads) schedule(dynamic)
    for (int f = 0; f < CBL_TUNING_FOLDS; f++) {
        cbl_pool scratch = {0};
        if (folds->folds[f].split->test.patches.count)
            statuses[f] =
                score_fold(scores, folds, &folds->folds[f], &scratch, member, smoothings, &errors[f]);
        cbl_pool_free(&scratch);
    }
    for (int f = 0; f < CBL_TUNING_FOLDS; f++) {
        if (statuses[f] && err) *err = errors[f];
        CBL_TRY(statuses[f]);
    }
    return CBL_OK;
}

double cbl_heldout_loss(float *losses, const cbl_heldout *folds, const float *scores)
{
    return cbl_brier_loss(losses, scores, folds->splits.truth, folds->splits.tested, folds->classes,
                          folds->loss_scratch);
}

/* Samples of one group err together, so the variance is the larger of that over samples and over groups. */
double cbl_heldout_gain(const cbl_heldout *folds, const float *losses, const float *rival, double errors)
{
    double gain = 0, by_sample = 0, by_group = 0;
    for (size_t i = 0; i < folds->splits.tested; i++) gain += rival[i] - losses[i];
    memset(folds->cluster_sums, 0, folds->splits.tested * sizeof *folds->cluster_sums);
    for (size_t i = 0; i < folds->splits.tested; i++) {
        const double deviation = rival[i] - losses[i] - gain / (double)folds->splits.tested;
        by_sample += deviation * deviation;
        folds->cluster_sums[folds->clusters[i]] += deviation;
    }
    for (size_t i = 0; i < folds->splits.tested; i++)
        by_group += folds->cluster_sums[i] * folds->cluster_sums[i];
    return gain - errors * sqrt(fmax(by_sample, by_group) + MIN_VARIANCE);
}
