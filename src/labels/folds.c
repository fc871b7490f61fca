#include "labels/folds.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/random.h"
#include "labels/regions.h"

/* The narrowest buffer to aim for, in pixels. Even a method that sees single pixels needs one, because
 * neighbouring pixels are alike. */
enum { MIN_BUFFER = 4 };
/* A region of a raster with more than this share of its class is not a field but a kind of cover, such as
 * a forest that spans many tiles. */
static const double MAX_FIELD_SHARE = 0.25;
/* The shares of a fold's training labels that the buffer must leave. The first applies up to the narrowest
 * buffer, and the second beyond it. An accuracy measured with far fewer labels would say little about the
 * final model. */
static const double MIN_LEFT_BY_NARROW = 2.0 / 3, MIN_LEFT_BY_WIDE = 0.9;

typedef struct {
    const cbl_ground_labels *ground;
    cbl_fold_rule rule;
    int seed;
    cbl_regions regions;

    /* The current attempt, which tries one kind of unit. Its arrays have an entry for each label. */
    cbl_holdout_kind held_out;
    cbl_partition units;
    cbl_members members;
    int folds, buffer;
    int8_t *fold_of;
    uint8_t *distances[CBL_MAX_FOLDS]; /* to the labels that each fold holds out */
    cbl_pool attempt, pool;
} planner;

/* ---- Units ---- */

static bool same_position(const cbl_ground_label *a, const cbl_ground_label *b)
{
    return a->plane == b->plane && a->row == b->row && a->col == b->col;
}

/* Makes each cube a unit. A cube joins an earlier one that labels most of the same ground, as a second
 * date of one scene does. That partner is found by Boyer and Moore's majority vote among its labels. */
static cbl_status form_cube_units(planner *p, cbl_error *err)
{
    const cbl_ground_labels *ground = p->ground;
    struct overlap {
        int first, labels, partner, votes;
    } *overlaps = CBL_NEW(&p->attempt, struct overlap, ground->cube_count);
    p->units = cbl_partition_new(&p->attempt, ground->count);
    if (p->attempt.failed) return cbl_out_of_memory(err);
    const cbl_ground_label *earliest = ground->items;
    for (int i = 0; i < ground->count; i++) {
        const cbl_ground_label *label = &ground->items[i];
        if (!same_position(label, earliest)) earliest = label;
        struct overlap *overlap = &overlaps[label->cube];
        if (!overlap->labels++) overlap->first = i;
        cbl_partition_join(&p->units, overlap->first, i);
        if (!overlap->votes) overlap->partner = earliest->cube;
        overlap->votes += overlap->partner == earliest->cube ? 1 : -1;
    }
    for (const struct overlap *overlap = overlaps; overlap < overlaps + ground->cube_count; overlap++)
        if (2 * overlap->votes > overlap->labels)
            cbl_partition_join(&p->units, overlap->first, overlaps[overlap->partner].first);
    cbl_partition_number(&p->units, ground->count);
    return CBL_OK;
}

/* Forms regions or blocks, halving the side of the blocks while there are too few units for the folds. */
static cbl_status form_blocks(planner *p, cbl_error *err)
{
    for (int side = cbl_block_side(p->rule.margin);; side /= 2) {
        cbl_pool_free(&p->attempt);
        CBL_TRY((p->held_out == CBL_HOLD_REGIONS ? cbl_regions_gather : cbl_regions_cut)(
            &p->units, &p->attempt, &p->regions, p->ground, side, err));
        if (p->units.count >= p->rule.folds || side < cbl_block_side(0)) return CBL_OK;
    }
}

static cbl_status form_units(planner *p, cbl_error *err)
{
    const cbl_ground_labels *ground = p->ground;
    if (p->held_out == CBL_HOLD_PIXELS)
        p->units = cbl_partition_new(&p->attempt, ground->count);
    else
        CBL_TRY(p->held_out == CBL_HOLD_CUBES ? form_cube_units(p, err) : form_blocks(p, err));
    if (p->units.of) p->members = cbl_partition_members(&p->units, ground->count, &p->attempt);
    return p->attempt.failed ? cbl_out_of_memory(err) : CBL_OK;
}

static int class_of(const planner *p, int label)
{
    return p->ground->items[label].class_index;
}

/* Where a unit has nearly all of a class, those labels are never held out, since that would test a model
 * that has hardly seen the class. Cubes are held out whole regardless. `sizes` is scratch with an entry
 * for each class, and is zero before and after. */
static void keep_dominant(planner *p, int unit, int *sizes)
{
    const int *own = p->members.items + p->members.starts[unit], count = cbl_part_size(&p->members, unit);
    for (int i = 0; i < count; i++) sizes[class_of(p, own[i])]++;
    for (int i = 0; i < count; i++) {
        const int k = class_of(p, own[i]);
        const bool kept = p->held_out != CBL_HOLD_CUBES && cbl_dominates(sizes[k], p->ground->class_sizes[k]);
        p->fold_of[own[i]] = kept ? CBL_NO_FOLD : 0;
    }
    for (int i = 0; i < count; i++) sizes[class_of(p, own[i])] = 0;
}

/* ---- Assigning units to folds ---- */

typedef struct {
    int unit, size;
    uint64_t tiebreak; /* random, to break ties */
} unit_order;

static int compare_units(const void *first, const void *second)
{
    const unit_order *a = first, *b = second;
    return a->size != b->size ? b->size - a->size : (a->tiebreak > b->tiebreak) - (a->tiebreak < b->tiebreak);
}

/* Assigns a unit to the fold that so far has the smallest share of the unit's classes. `shares` is classes
 * x folds, and `sizes` counts the labels of each fold. */
static void assign_unit(planner *p, int unit, double (*shares)[CBL_MAX_FOLDS], int *sizes)
{
    const int *own = p->members.items + p->members.starts[unit], count = cbl_part_size(&p->members, unit);
    const int *class_sizes = p->ground->class_sizes;
    double costs[CBL_MAX_FOLDS] = {0};
    for (int i = 0; i < count; i++) {
        const int k = class_of(p, own[i]);
        for (int f = 0; f < p->rule.folds; f++) costs[f] += shares[k][f] / class_sizes[k];
    }
    int best = 0;
    for (int f = 1; f < p->rule.folds; f++)
        if (costs[f] < costs[best] || (costs[f] == costs[best] && sizes[f] < sizes[best])) best = f;
    for (int i = 0; i < count; i++) {
        if (p->fold_of[own[i]] == CBL_NO_FOLD) continue;
        p->fold_of[own[i]] = (int8_t)best;
        shares[class_of(p, own[i])][best] += 1.0 / class_sizes[class_of(p, own[i])];
        sizes[best]++;
        p->folds = CBL_MAX(p->folds, best + 1);
    }
}

/* Large units go first, so that small ones can even the folds out. */
static cbl_status assign_units(planner *p, cbl_error *err)
{
    unit_order *order = CBL_NEW(&p->attempt, unit_order, p->units.count);
    double(*shares)[CBL_MAX_FOLDS] = cbl_pool_alloc(&p->attempt, p->ground->class_count, sizeof *shares);
    int *class_counts = CBL_NEW(&p->attempt, int, p->ground->class_count), sizes[CBL_MAX_FOLDS] = {0};
    if (p->attempt.failed) return cbl_out_of_memory(err);
    cbl_random random = cbl_random_stream(p->seed, 0);
    for (int unit = 0; unit < p->units.count; unit++) {
        keep_dominant(p, unit, class_counts);
        order[unit] = (unit_order){unit, cbl_part_size(&p->members, unit), cbl_random_bits(&random)};
    }
    qsort(order, p->units.count, sizeof *order, compare_units);
    p->folds = 0;
    for (int i = 0; i < p->units.count; i++) assign_unit(p, order[i].unit, shares, sizes);
    return CBL_OK;
}

/* ---- The buffer ---- */

static int wanted_buffer(const planner *p)
{
    return p->rule.random ? 0 : CBL_MIN(UINT8_MAX - 1, CBL_MAX(MIN_BUFFER, p->rule.margin));
}

/* A field may reach from a held-out cube into others. This keeps its labels there out of training too, by
 * setting their distances to 0. */
static void exclude_shared_fields(const planner *p, const bool *held, uint8_t *distances)
{
    const cbl_members *members = &p->regions.members;
    for (int region = 0; region < p->regions.regions.count; region++) {
        const int *own = members->items + members->starts[region], count = cbl_part_size(members, region);
        const bool is_field = count <= MAX_FIELD_SHARE * p->ground->class_sizes[class_of(p, own[0])];
        bool shared = false;
        for (int i = 0; i < count; i++) shared |= held[own[i]];
        if (!shared) continue;
        for (int i = 0; i < count; i++)
            if (is_field || p->ground->items[own[i]].feature) distances[own[i]] = 0;
    }
}

static cbl_status measure_distances(planner *p, cbl_error *err)
{
    const int count = p->ground->count;
    bool *held = CBL_NEW(&p->attempt, bool, count);
    int *distances = CBL_NEW(&p->attempt, int, count);
    if (p->attempt.failed) return cbl_out_of_memory(err);
    for (int f = 0; f < p->folds; f++) {
        for (int i = 0; i < count; i++) held[i] = p->fold_of[i] == f;
        CBL_TRY(cbl_ground_labels_distances(distances, p->ground, held, wanted_buffer(p), err));
        for (int i = 0; i < count; i++) p->distances[f][i] = (uint8_t)distances[i];
        if (p->held_out == CBL_HOLD_CUBES) exclude_shared_fields(p, held, p->distances[f]);
    }
    return CBL_OK;
}

/* Widens the buffer while it leaves enough labels to train on. Each class weighs the same in that count,
 * so that small classes keep some. */
static void choose_buffer(planner *p)
{
    double at[UINT8_MAX + 1] = {0}, total = 0;
    for (int f = 0; f < p->folds; f++)
        for (int i = 0; i < p->ground->count; i++)
            at[p->distances[f][i]] += 1.0 / p->ground->class_sizes[class_of(p, i)];
    for (int distance = 1; distance <= UINT8_MAX; distance++) total += at[distance];
    double left = total;
    for (p->buffer = 0; p->buffer < wanted_buffer(p); p->buffer++) {
        left -= at[p->buffer + 1];
        if (left < (p->buffer < MIN_BUFFER ? MIN_LEFT_BY_NARROW : MIN_LEFT_BY_WIDE) * total) break;
    }
}

/* ---- Choosing among attempts ---- */

static unsigned excluded_folds(const planner *p, int label)
{
    unsigned excluded = 0;
    for (int f = 0; f < p->folds; f++) excluded |= (unsigned)(p->distances[f][label] <= p->buffer) << f;
    return excluded;
}

/* Counts the classes that some fold both trains on and holds out. */
static int count_testable(const planner *p)
{
    uint8_t trained[CBL_MAX_CLASSES] = {0}, held[CBL_MAX_CLASSES] = {0};
    for (int i = 0; i < p->ground->count; i++) {
        trained[class_of(p, i)] |= ~excluded_folds(p, i);
        if (p->fold_of[i] != CBL_NO_FOLD) held[class_of(p, i)] |= 1 << p->fold_of[i];
    }
    int testable = 0;
    for (int k = 0; k < p->ground->class_count; k++) testable += (trained[k] & held[k]) != 0;
    return testable;
}

static cbl_status attempt(planner *p, cbl_holdout_kind held_out, cbl_error *err)
{
    cbl_pool_free(&p->attempt);
    p->held_out = held_out;
    CBL_TRY(form_units(p, err));
    CBL_TRY(assign_units(p, err));
    CBL_TRY(measure_distances(p, err));
    choose_buffer(p);
    return CBL_OK;
}

/* Copies the current attempt into the plan, and counts the units that each class lies in. */
static void record_attempt(cbl_folds *folds, const planner *p, int testable)
{
    const bool pixels = p->held_out == CBL_HOLD_PIXELS, cut = pixels || p->held_out == CBL_HOLD_BLOCKS;
    const cbl_partition *units = pixels ? &p->regions.regions : &p->units;
    folds->held_out = p->held_out;
    folds->count = testable ? p->folds : 0;
    folds->buffer = p->buffer;
    folds->units = units->count;
    for (int i = 0; i < p->ground->count; i++)
        folds->assignments[p->ground->items[i].index] =
            (cbl_fold_assignment){.blob = p->regions.blobs.of[i],
                                  .unit = units->of[i],
                                  .fold = p->fold_of[i],
                                  .excluded = (uint8_t)excluded_folds(p, i)};

    const cbl_members *members = cut ? &p->regions.members : &p->members;
    int last[CBL_MAX_CLASSES] = {0};
    memset(folds->class_regions, 0, p->ground->class_count * sizeof *folds->class_regions);
    for (int i = 0, part = 0; i < p->ground->count; i++) {
        part += i == members->starts[part];
        const int k = class_of(p, members->items[i]);
        folds->class_regions[k] += last[k] != part;
        last[k] = part;
    }
}

static cbl_status plan_folds(cbl_folds *folds, planner *p, cbl_error *err)
{
    const cbl_ground_labels *ground = p->ground;
    p->fold_of = CBL_NEW(&p->pool, int8_t, ground->count);
    for (int f = 0; f < p->rule.folds; f++) p->distances[f] = CBL_NEW(&p->pool, uint8_t, ground->count);
    if (p->pool.failed) return cbl_out_of_memory(err);
    CBL_TRY(cbl_regions_find(&p->regions, &p->pool, ground, err));

    const cbl_holdout_kind first = p->rule.random           ? CBL_HOLD_PIXELS
                                   : ground->cube_count > 1 ? CBL_HOLD_CUBES
                                                            : CBL_HOLD_REGIONS;
    const cbl_holdout_kind last = p->rule.random ? CBL_HOLD_PIXELS : CBL_HOLD_BLOCKS;
    int best = -1;
    for (cbl_holdout_kind held_out = first; held_out <= last; held_out++) {
        CBL_TRY(attempt(p, held_out, err));
        const int testable = count_testable(p);
        if (testable <= best) continue;
        best = testable;
        record_attempt(folds, p, testable);
        if (2 * best >= ground->class_count) break;
    }
    return CBL_OK;
}

cbl_status cbl_folds_plan(cbl_folds *folds, cbl_pool *pool, const cbl_ground_labels *ground,
                          cbl_fold_rule rule, int seed, cbl_error *err)
{
    *folds = (cbl_folds){.assignments = CBL_NEW(pool, cbl_fold_assignment, ground->count),
                         .class_regions = CBL_NEW(pool, int, ground->class_count)};
    if (pool->failed) return cbl_out_of_memory(err);
    planner p = {.ground = ground, .rule = rule, .seed = seed};
    const cbl_status status = plan_folds(folds, &p, err);
    cbl_pool_free(&p.attempt);
    cbl_pool_free(&p.pool);
    return status;
}
