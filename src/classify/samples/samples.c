#include "classify/samples/samples.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/random.h"
#include "classify/samples/subsample.h"

cbl_status cbl_samples_select(cbl_samples *subset, cbl_pool *pool, const cbl_samples *samples,
                              const size_t *indices, size_t count, cbl_error *err)
{
    cbl_patch *patches = CBL_NEW(pool, cbl_patch, count);
    cbl_place *places = samples->places ? CBL_NEW(pool, cbl_place, count) : NULL;
    int *classes = CBL_NEW(pool, int, count), *groups = samples->groups ? CBL_NEW(pool, int, count) : NULL;
    if (pool->failed) return cbl_out_of_memory(err);
    for (size_t i = 0; i < count; i++) {
        patches[i] = samples->patches.items[indices[i]];
        classes[i] = samples->classes[indices[i]];
        if (places) places[i] = samples->places[indices[i]];
        if (groups) groups[i] = samples->groups[indices[i]];
    }
    const cbl_patches chosen = {count, samples->patches.side, samples->patches.channels, patches};
    *subset = (cbl_samples){chosen, samples->class_count, classes, places, groups};
    return CBL_OK;
}

cbl_status cbl_samples_draw(cbl_samples *subset, cbl_pool *pool, const cbl_samples *samples, size_t most,
                            int seed, cbl_error *err)
{
    cbl_draw draw;
    CBL_TRY(cbl_draw_by_class(&draw, pool, samples->classes, samples->patches.count, samples->class_count,
                              most, seed, err));
    return cbl_samples_select(subset, pool, samples, draw.indices, draw.count, err);
}

cbl_status cbl_samples_spread(cbl_spread *spread, cbl_pool *pool, const cbl_samples *samples, cbl_error *err)
{
    const cbl_patches *p = &samples->patches;
    double *mean = CBL_NEW(pool, double, p->channels), squares = 0;
    if (!mean) return cbl_out_of_memory(err);
    for (size_t i = 0; i < p->count; i++)
        for (int c = 0; c < p->channels; c++) mean[c] += p->items[i].corner[c];
    for (int c = 0; c < p->channels; c++) mean[c] /= (double)p->count;
    for (size_t i = 0; i < p->count; i++)
        for (int c = 0; c < p->channels; c++) squares += pow(p->items[i].corner[c] - mean[c], 2);
    *spread = (cbl_spread){p->channels, mean, squares > FLT_MIN ? sqrt(squares / (double)p->count) : 1};
    return CBL_OK;
}

static const int64_t NOWHERE = INT64_MIN;
/* Without this share of a class, the rest would train something unlike the real model. */
static const double NEARLY_ALL = 0.75;

typedef struct {
    int64_t group;
    int class;
    size_t index;
} member;

/* A group, as a run of sorted members. */
typedef struct {
    size_t first, size;
    uint64_t lot;
} run;

typedef struct {
    const cbl_samples *samples;
    member *members;
    size_t *class_sizes;
    int64_t *homes; /* for each class: the group that holds nearly all of it, or NOWHERE */
    cbl_pool pool;
} dealer;

static int by_group(const void *left, const void *right)
{
    const member *a = left, *b = right;
    if (a->group != b->group) return a->group < b->group ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static int largest_first(const void *left, const void *right)
{
    const run *a = left, *b = right;
    if (a->size != b->size) return a->size > b->size ? -1 : 1;
    return (a->lot > b->lot) - (a->lot < b->lot);
}

/* By the majority vote of Boyer and Moore, with `tallies` as room for each class. Returns how many classes
 * lie wholly in one group. */
static int find_homes(const dealer *d, size_t *tallies)
{
    const member *end = d->members + d->samples->patches.count;
    const int classes = d->samples->class_count;
    memset(tallies, 0, classes * sizeof *tallies);
    for (const member *m = d->members; m < end; m++) {
        if (!tallies[m->class]) d->homes[m->class] = m->group;
        tallies[m->class] += m->group == d->homes[m->class] ? 1 : -1;
    }
    memset(tallies, 0, classes * sizeof *tallies);
    for (const member *m = d->members; m < end; m++) tallies[m->class] += m->group == d->homes[m->class];
    int lone = 0;
    for (int k = 0; k < classes; k++) {
        lone += tallies[k] == d->class_sizes[k];
        if ((double)tallies[k] < NEARLY_ALL * (double)d->class_sizes[k]) d->homes[k] = NOWHERE;
    }
    return lone;
}

/* Turns the home of each class into two groups: its upper and its lower half. */
static cbl_status halve_homes(dealer *d, cbl_error *err)
{
    const cbl_samples *s = d->samples;
    int64_t *row_sums = CBL_NEW(&d->pool, int64_t, s->class_count);
    if (!row_sums) return cbl_out_of_memory(err);
    for (size_t i = 0; i < s->patches.count; i++)
        row_sums[s->classes[i]] += s->places ? s->places[i].row : (int64_t)i;
    for (size_t i = 0; i < s->patches.count; i++) {
        const int k = s->classes[i];
        const int64_t row = s->places ? s->places[i].row : (int64_t)i;
        if (d->members[i].group == d->homes[k])
            d->members[i].group = -1 - 2 * k - (row * (int64_t)d->class_sizes[k] > row_sums[k]);
    }
    return CBL_OK;
}

/* The fold that so far holds the least of the run's classes, and then the least of all. `held` is
 * folds x (classes + 1), and each row ends with its total. */
static int emptiest_fold(const dealer *d, run group, const size_t *held, int folds)
{
    const size_t classes = d->samples->class_count;
    double least = 0;
    int best = 0;
    for (int f = 0; f < folds; f++, held += classes + 1) {
        double load = 1e-9 * (double)held[classes] / (double)d->samples->patches.count;
        for (const member *m = d->members + group.first; m < d->members + group.first + group.size; m++)
            load += (double)held[m->class] / (double)d->class_sizes[m->class];
        if (f && load >= least) continue;
        least = load;
        best = f;
    }
    return best;
}

static cbl_status deal_groups(int *fold_of, dealer *d, int folds, int seed, cbl_error *err)
{
    const size_t count = d->samples->patches.count, classes = d->samples->class_count;
    run *runs = CBL_NEW(&d->pool, run, count);
    size_t *held = CBL_NEW(&d->pool, size_t, classes + 1, folds), run_count = 0;
    if (d->pool.failed) return cbl_out_of_memory(err);
    qsort(d->members, count, sizeof *d->members, by_group);
    cbl_random random = cbl_random_stream(seed, 1);
    for (size_t i = 0; i < count; i++) {
        if (!i || d->members[i].group != d->members[i - 1].group)
            runs[run_count++] = (run){i, 0, cbl_random_bits(&random)};
        runs[run_count - 1].size++;
    }
    qsort(runs, run_count, sizeof *runs, largest_first);
    for (const run *r = runs; r < runs + run_count; r++) {
        const int fold = emptiest_fold(d, *r, held, folds);
        for (const member *m = d->members + r->first; m < d->members + r->first + r->size; m++) {
            fold_of[m->index] = m->group == d->homes[m->class] ? -1 : fold;
            held[fold * (classes + 1) + m->class]++;
            held[fold * (classes + 1) + classes]++;
        }
    }
    return CBL_OK;
}

static cbl_status deal(int *fold_of, dealer *d, int folds, int seed, cbl_error *err)
{
    const cbl_samples *s = d->samples;
    d->members = CBL_NEW(&d->pool, member, s->patches.count);
    d->class_sizes = CBL_NEW(&d->pool, size_t, s->class_count);
    d->homes = CBL_NEW(&d->pool, int64_t, s->class_count);
    size_t *tallies = CBL_NEW(&d->pool, size_t, s->class_count);
    if (d->pool.failed) return cbl_out_of_memory(err);
    for (size_t i = 0; i < s->patches.count; i++) {
        d->members[i] = (member){s->groups ? s->groups[i] : (int64_t)i, s->classes[i], i};
        d->class_sizes[s->classes[i]]++;
    }
    if (2 * find_homes(d, tallies) >= s->class_count) {
        CBL_TRY(halve_homes(d, err));
        find_homes(d, tallies);
    }
    return deal_groups(fold_of, d, folds, seed, err);
}

cbl_status cbl_samples_deal(int *fold_of, const cbl_samples *samples, int folds, int seed, cbl_error *err)
{
    dealer d = {.samples = samples};
    cbl_status status = deal(fold_of, &d, folds, seed, err);
    cbl_pool_free(&d.pool);
    return status;
}
