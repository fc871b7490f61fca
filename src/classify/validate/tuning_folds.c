#include "classify/validate/tuning_folds.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"

static const int64_t NO_GROUP = INT64_MIN;
/* A group dominates a class if it holds this share of it. A model trained without that group would be
 * unlike the final one. */
static const double DOMINANT_SHARE = 0.75;
/* A fold's total size has so little weight in its load that it only breaks ties. */
static const double TOTAL_WEIGHT = 1e-9;

typedef struct {
    int64_t group;
    int class;
    size_t index;
} member;

/* The members of one group, which lie together once they are sorted. */
typedef struct {
    size_t first, size;
    uint64_t tie_breaker; /* random, to order groups of one size */
} group_span;

typedef struct {
    const cbl_samples *samples;
    member *members;
    size_t *class_sizes;
    int64_t *dominant_groups; /* for each class, the group that dominates it, or NO_GROUP */
    cbl_pool pool;
} assignment;

static int by_group(const void *left, const void *right)
{
    const member *a = left, *b = right;
    if (a->group != b->group) return a->group < b->group ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static int largest_first(const void *left, const void *right)
{
    const group_span *a = left, *b = right;
    if (a->size != b->size) return a->size > b->size ? -1 : 1;
    return (a->tie_breaker > b->tie_breaker) - (a->tie_breaker < b->tie_breaker);
}

/* Finds each class's dominant group by the majority vote of Boyer and Moore. `counts` is scratch space
 * with an entry for each class. Returns how many classes lie wholly in one group. */
static int find_dominant_groups(const assignment *a, size_t *counts)
{
    const member *end = a->members + a->samples->patches.count;
    const int classes = a->samples->class_count;
    memset(counts, 0, classes * sizeof *counts);
    for (const member *m = a->members; m < end; m++) {
        if (!counts[m->class]) a->dominant_groups[m->class] = m->group;
        counts[m->class] += m->group == a->dominant_groups[m->class] ? 1 : -1;
    }
    memset(counts, 0, classes * sizeof *counts);
    for (const member *m = a->members; m < end; m++)
        counts[m->class] += m->group == a->dominant_groups[m->class];
    int confined = 0;
    for (int k = 0; k < classes; k++) {
        confined += counts[k] == a->class_sizes[k];
        if ((double)counts[k] < DOMINANT_SHARE * (double)a->class_sizes[k]) a->dominant_groups[k] = NO_GROUP;
    }
    return confined;
}

/* Splits the dominant group of each class in two, above and below the class's mean row. The halves get
 * negative group numbers, which no other group has. */
static cbl_status halve_dominant_groups(assignment *a, cbl_error *err)
{
    const cbl_samples *s = a->samples;
    int64_t *row_sums = CBL_NEW(&a->pool, int64_t, s->class_count);
    if (!row_sums) return cbl_out_of_memory(err);
    for (size_t i = 0; i < s->patches.count; i++)
        row_sums[s->classes[i]] += s->places ? s->places[i].row : (int64_t)i;
    for (size_t i = 0; i < s->patches.count; i++) {
        const int k = s->classes[i];
        const int64_t row = s->places ? s->places[i].row : (int64_t)i;
        if (a->members[i].group == a->dominant_groups[k])
            a->members[i].group = -1 - 2 * k - (row * (int64_t)a->class_sizes[k] > row_sums[k]);
    }
    return CBL_OK;
}

/* The fold that so far has the smallest share of this group's classes.
 * `fold_counts` is folds x (classes + 1), and each row ends with its total. */
static int emptiest_fold(const assignment *a, group_span group, const size_t *fold_counts)
{
    const size_t classes = a->samples->class_count;
    double min_load = 0;
    int best = 0;
    for (int f = 0; f < CBL_TUNING_FOLDS; f++, fold_counts += classes + 1) {
        double load = TOTAL_WEIGHT * (double)fold_counts[classes] / (double)a->samples->patches.count;
        for (const member *m = a->members + group.first; m < a->members + group.first + group.size; m++)
            load += (double)fold_counts[m->class] / (double)a->class_sizes[m->class];
        if (f && load >= min_load) continue;
        min_load = load;
        best = f;
    }
    return best;
}

static cbl_status assign_groups(int *fold_of, assignment *a, int seed, cbl_error *err)
{
    const size_t count = a->samples->patches.count, classes = a->samples->class_count;
    group_span *spans = CBL_NEW(&a->pool, group_span, count);
    size_t *fold_counts = CBL_NEW(&a->pool, size_t, classes + 1, CBL_TUNING_FOLDS), span_count = 0;
    if (a->pool.failed) return cbl_out_of_memory(err);
    qsort(a->members, count, sizeof *a->members, by_group);
    cbl_random random = cbl_random_stream(seed, 1);
    for (size_t i = 0; i < count; i++) {
        if (!i || a->members[i].group != a->members[i - 1].group)
            spans[span_count++] = (group_span){i, 0, cbl_random_bits(&random)};
        spans[span_count - 1].size++;
    }
    qsort(spans, span_count, sizeof *spans, largest_first);
    for (const group_span *span = spans; span < spans + span_count; span++) {
        const int fold = emptiest_fold(a, *span, fold_counts);
        for (const member *m = a->members + span->first; m < a->members + span->first + span->size; m++) {
            fold_of[m->index] = m->group == a->dominant_groups[m->class] ? CBL_NEVER_TESTED : fold;
            fold_counts[fold * (classes + 1) + m->class]++;
            fold_counts[fold * (classes + 1) + classes]++;
        }
    }
    return CBL_OK;
}

static cbl_status assign(int *fold_of, assignment *a, int seed, cbl_error *err)
{
    const cbl_samples *s = a->samples;
    a->members = CBL_NEW(&a->pool, member, s->patches.count);
    a->class_sizes = CBL_NEW(&a->pool, size_t, s->class_count);
    a->dominant_groups = CBL_NEW(&a->pool, int64_t, s->class_count);
    size_t *counts = CBL_NEW(&a->pool, size_t, s->class_count);
    if (a->pool.failed) return cbl_out_of_memory(err);
    for (size_t i = 0; i < s->patches.count; i++) {
        a->members[i] = (member){s->groups ? s->groups[i] : (int64_t)i, s->classes[i], i};
        a->class_sizes[s->classes[i]]++;
    }
    if (2 * find_dominant_groups(a, counts) >= s->class_count) {
        CBL_TRY(halve_dominant_groups(a, err));
        find_dominant_groups(a, counts);
    }
    return assign_groups(fold_of, a, seed, err);
}

cbl_status cbl_assign_tuning_folds(int *fold_of, const cbl_samples *samples, int seed, cbl_error *err)
{
    assignment a = {.samples = samples};
    cbl_status status = assign(fold_of, &a, seed, err);
    cbl_pool_free(&a.pool);
    return status;
}

static cbl_status fill_fold(cbl_tuning_folds *folds, int index, cbl_pool *pool, const int *fold_of,
                            cbl_error *err)
{
    const cbl_samples *samples = &folds->samples;
    const size_t count = samples->patches.count;
    size_t *train = CBL_NEW(pool, size_t, count), *test = CBL_NEW(pool, size_t, count);
    if (pool->failed) return cbl_out_of_memory(err);
    size_t train_count = 0, test_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (fold_of[i] == index)
            test[test_count++] = i;
        else
            train[train_count++] = i;
    }
    cbl_tuning_fold *fold = &folds->items[index];
    *fold = (cbl_tuning_fold){.train_indices = train, .test_indices = test, .first = folds->tested};
    for (size_t i = 0; i < test_count; i++) folds->truth[folds->tested++] = samples->classes[test[i]];
    CBL_TRY(cbl_samples_select(&fold->train, pool, samples, train, train_count, err));
    return cbl_samples_select(&fold->test, pool, samples, test, test_count, err);
}

cbl_status cbl_tuning_folds_new(cbl_tuning_folds *folds, cbl_pool *pool, const cbl_samples *samples,
                                size_t max_samples, int seed, cbl_error *err)
{
    *folds = (cbl_tuning_folds){0};
    CBL_TRY(cbl_samples_subsample(&folds->samples, pool, samples, max_samples, seed, err));
    int *fold_of = CBL_NEW(pool, int, folds->samples.patches.count);
    folds->truth = CBL_NEW(pool, int, folds->samples.patches.count);
    if (pool->failed) return cbl_out_of_memory(err);
    CBL_TRY(cbl_assign_tuning_folds(fold_of, &folds->samples, seed, err));
    for (int f = 0; f < CBL_TUNING_FOLDS; f++) CBL_TRY(fill_fold(folds, f, pool, fold_of, err));
    return CBL_OK;
}
