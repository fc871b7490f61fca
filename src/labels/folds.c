#include "labels/folds.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/random.h"
#include "labels/regions.h"

/* That is wanted: neighbours are alike even to a method that sees one pixel. */
enum { NARROWEST_BUFFER = 4 };
/* Of its class. A larger region of a raster is no field but a kind of cover, such as a forest over many
 * tiles. */
static const double LARGEST_FIELD = 0.25;
/* Shares of the labels that are not held out. The buffer narrows until it leaves the first, and grows past
 * its narrowest only while it leaves the second: a figure from far fewer labels says little of the final
 * model. */
static const double SPARED_BY_NARROW = 2.0 / 3, SPARED_BY_WIDE = 0.9;

typedef struct {
    const cbl_sites *sites;
    cbl_fold_rule rule;
    int seed;
    cbl_regions regions;

    /* The attempt in hand. Its arrays have an entry for each site. */
    cbl_hold held_out;
    cbl_partition units;
    cbl_members members;
    int folds, buffer;
    int8_t *fold_of;
    uint8_t *distances[CBL_MAX_FOLDS]; /* to the sites that each fold holds out */
    cbl_pool attempt, pool;
} planner;

/* ---- Units ---- */

static bool same_place(const cbl_site *a, const cbl_site *b)
{
    return a->plane == b->plane && a->row == b->row && a->col == b->col;
}

/* A cube counts as one with an earlier one that has most of its labels, as a second date does. Its labels
 * elect that partner by Boyer and Moore's majority vote. */
static cbl_status unite_cubes(planner *p, cbl_error *err)
{
    const cbl_sites *sites = p->sites;
    struct tie {
        int first, labels, partner, votes;
    } *ties = CBL_NEW(&p->attempt, struct tie, sites->cube_count);
    p->units = cbl_partition_new(&p->attempt, sites->count);
    if (p->attempt.failed) return cbl_out_of_memory(err);
    const cbl_site *earliest = sites->items;
    for (int i = 0; i < sites->count; i++) {
        const cbl_site *site = &sites->items[i];
        if (!same_place(site, earliest)) earliest = site;
        struct tie *tie = &ties[site->cube];
        if (!tie->labels++) tie->first = i;
        cbl_partition_join(&p->units, tie->first, i);
        if (!tie->votes) tie->partner = earliest->cube;
        tie->votes += tie->partner == earliest->cube ? 1 : -1;
    }
    for (const struct tie *tie = ties; tie < ties + sites->cube_count; tie++)
        if (2 * tie->votes > tie->labels) cbl_partition_join(&p->units, tie->first, ties[tie->partner].first);
    cbl_partition_number(&p->units, sites->count);
    return CBL_OK;
}

/* A scene too small to give each fold a block gets narrower ones. */
static cbl_status form_blocks(planner *p, cbl_error *err)
{
    for (int side = cbl_block_side(p->rule.margin);; side /= 2) {
        cbl_pool_free(&p->attempt);
        CBL_TRY((p->held_out == CBL_HOLD_REGIONS ? cbl_regions_gather : cbl_regions_cut)(
            &p->units, &p->attempt, &p->regions, p->sites, side, err));
        if (p->units.count >= p->rule.folds || side < cbl_block_side(0)) return CBL_OK;
    }
}

static cbl_status form_units(planner *p, cbl_error *err)
{
    const cbl_sites *sites = p->sites;
    if (p->held_out == CBL_HOLD_PIXELS)
        p->units = cbl_partition_new(&p->attempt, sites->count);
    else
        CBL_TRY(p->held_out == CBL_HOLD_CUBES ? unite_cubes(p, err) : form_blocks(p, err));
    if (p->units.of) p->members = cbl_partition_members(&p->units, sites->count, &p->attempt);
    return p->attempt.failed ? cbl_out_of_memory(err) : CBL_OK;
}

static int class_of(const planner *p, int site)
{
    return p->sites->items[site].class_index;
}

/* Holding out nearly all of a class would judge a model that has hardly seen it, so those labels always
 * train. A cube is held out whole regardless. `sizes` is zero for each class, before and after. */
static void keep_dominant(planner *p, int unit, int *sizes)
{
    const int *own = p->members.items + p->members.starts[unit], count = cbl_part_size(&p->members, unit);
    for (int i = 0; i < count; i++) sizes[class_of(p, own[i])]++;
    for (int i = 0; i < count; i++) {
        const int k = class_of(p, own[i]);
        const bool kept = p->held_out != CBL_HOLD_CUBES && cbl_dominates(sizes[k], p->sites->class_sizes[k]);
        p->fold_of[own[i]] = kept ? CBL_NO_FOLD : 0;
    }
    for (int i = 0; i < count; i++) sizes[class_of(p, own[i])] = 0;
}

/* ---- Dealing ---- */

typedef struct {
    int unit, size;
    uint64_t lot;
} card;

static int compare_cards(const void *first, const void *second)
{
    const card *a = first, *b = second;
    return a->size != b->size ? b->size - a->size : (a->lot > b->lot) - (a->lot < b->lot);
}

/* Gives a unit to the fold that has the least of its classes so far. `shares` is classes x folds. */
static void deal_unit(planner *p, int unit, double (*shares)[CBL_MAX_FOLDS], int *sizes)
{
    const int *own = p->members.items + p->members.starts[unit], count = cbl_part_size(&p->members, unit);
    const int *class_sizes = p->sites->class_sizes;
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
static cbl_status deal(planner *p, cbl_error *err)
{
    card *cards = CBL_NEW(&p->attempt, card, p->units.count);
    double(*shares)[CBL_MAX_FOLDS] = cbl_pool_alloc(&p->attempt, p->sites->class_count, sizeof *shares);
    int *tally = CBL_NEW(&p->attempt, int, p->sites->class_count), sizes[CBL_MAX_FOLDS] = {0};
    if (p->attempt.failed) return cbl_out_of_memory(err);
    cbl_random random = cbl_random_stream(p->seed, 0);
    for (int unit = 0; unit < p->units.count; unit++) {
        keep_dominant(p, unit, tally);
        cards[unit] = (card){unit, cbl_part_size(&p->members, unit), cbl_random_bits(&random)};
    }
    qsort(cards, p->units.count, sizeof *cards, compare_cards);
    p->folds = 0;
    for (int i = 0; i < p->units.count; i++) deal_unit(p, cards[i].unit, shares, sizes);
    return CBL_OK;
}

/* ---- The buffer ---- */

static int wanted_buffer(const planner *p)
{
    return p->rule.random ? 0 : CBL_MIN(UINT8_MAX - 1, CBL_MAX(NARROWEST_BUFFER, p->rule.margin));
}

/* A field that reaches from a held-out cube into others is as good as held out there too. */
static void bar_shared_fields(const planner *p, const bool *held, uint8_t *distances)
{
    const cbl_members *members = &p->regions.members;
    for (int region = 0; region < p->regions.regions.count; region++) {
        const int *own = members->items + members->starts[region], count = cbl_part_size(members, region);
        const bool is_field = count <= LARGEST_FIELD * p->sites->class_sizes[class_of(p, own[0])];
        bool shared = false;
        for (int i = 0; i < count; i++) shared |= held[own[i]];
        for (int i = 0; i < count && shared; i++)
            if (is_field || p->sites->items[own[i]].feature) distances[own[i]] = 0;
    }
}

static cbl_status measure_distances(planner *p, cbl_error *err)
{
    const int count = p->sites->count;
    bool *held = CBL_NEW(&p->attempt, bool, count);
    int *distances = CBL_NEW(&p->attempt, int, count);
    if (p->attempt.failed) return cbl_out_of_memory(err);
    for (int f = 0; f < p->folds; f++) {
        for (int i = 0; i < count; i++) held[i] = p->fold_of[i] == f;
        CBL_TRY(cbl_sites_distances(distances, p->sites, held, wanted_buffer(p), err));
        for (int i = 0; i < count; i++) p->distances[f][i] = (uint8_t)distances[i];
        if (p->held_out == CBL_HOLD_CUBES) bar_shared_fields(p, held, p->distances[f]);
    }
    return CBL_OK;
}

/* Each class weighs the same, so that the buffer does not starve the small ones. */
static void choose_buffer(planner *p)
{
    double at[UINT8_MAX + 1] = {0}, total = 0;
    for (int f = 0; f < p->folds; f++)
        for (int i = 0; i < p->sites->count; i++)
            at[p->distances[f][i]] += 1.0 / p->sites->class_sizes[class_of(p, i)];
    for (int distance = 1; distance <= UINT8_MAX; distance++) total += at[distance];
    double left = total;
    for (p->buffer = 0; p->buffer < wanted_buffer(p); p->buffer++) {
        left -= at[p->buffer + 1];
        if (left < (p->buffer < NARROWEST_BUFFER ? SPARED_BY_NARROW : SPARED_BY_WIDE) * total) break;
    }
}

/* ---- Choosing among attempts ---- */

static unsigned barred_folds(const planner *p, int site)
{
    unsigned barred = 0;
    for (int f = 0; f < p->folds; f++) barred |= (unsigned)(p->distances[f][site] <= p->buffer) << f;
    return barred;
}

/* The classes that some fold both trains on and holds out. */
static int count_judged(const planner *p)
{
    uint8_t trained[CBL_MAX_CLASSES] = {0}, held[CBL_MAX_CLASSES] = {0};
    for (int i = 0; i < p->sites->count; i++) {
        trained[class_of(p, i)] |= ~barred_folds(p, i);
        if (p->fold_of[i] != CBL_NO_FOLD) held[class_of(p, i)] |= 1 << p->fold_of[i];
    }
    int judged = 0;
    for (int k = 0; k < p->sites->class_count; k++) judged += (trained[k] & held[k]) != 0;
    return judged;
}

static cbl_status attempt(planner *p, cbl_hold held_out, cbl_error *err)
{
    cbl_pool_free(&p->attempt);
    p->held_out = held_out;
    CBL_TRY(form_units(p, err));
    CBL_TRY(deal(p, err));
    CBL_TRY(measure_distances(p, err));
    choose_buffer(p);
    return CBL_OK;
}

static void record(cbl_folds *folds, const planner *p, int judged)
{
    const bool pixels = p->held_out == CBL_HOLD_PIXELS, cut = pixels || p->held_out == CBL_HOLD_BLOCKS;
    const cbl_partition *units = pixels ? &p->regions.regions : &p->units;
    *folds = (cbl_folds){p->held_out,  judged ? p->folds : 0, p->buffer,
                         units->count, folds->roles,          folds->class_regions};
    for (int i = 0; i < p->sites->count; i++)
        folds->roles[p->sites->items[i].label] =
            (cbl_role){p->regions.patches.of[i], units->of[i], p->fold_of[i], (uint8_t)barred_folds(p, i)};

    const cbl_members *members = cut ? &p->regions.members : &p->members;
    int last[CBL_MAX_CLASSES] = {0};
    memset(folds->class_regions, 0, p->sites->class_count * sizeof *folds->class_regions);
    for (int i = 0, part = 0; i < p->sites->count; i++) {
        part += i == members->starts[part];
        const int k = class_of(p, members->items[i]);
        folds->class_regions[k] += last[k] != part;
        last[k] = part;
    }
}

static cbl_status plan(cbl_folds *folds, planner *p, cbl_error *err)
{
    const cbl_sites *sites = p->sites;
    p->fold_of = CBL_NEW(&p->pool, int8_t, sites->count);
    for (int f = 0; f < p->rule.folds; f++) p->distances[f] = CBL_NEW(&p->pool, uint8_t, sites->count);
    if (p->pool.failed) return cbl_out_of_memory(err);
    CBL_TRY(cbl_regions_find(&p->regions, &p->pool, sites, err));

    const cbl_hold first = p->rule.random          ? CBL_HOLD_PIXELS
                           : sites->cube_count > 1 ? CBL_HOLD_CUBES
                                                   : CBL_HOLD_REGIONS;
    const cbl_hold last = p->rule.random ? CBL_HOLD_PIXELS : CBL_HOLD_BLOCKS;
    int best = -1;
    for (cbl_hold held_out = first; held_out <= last && 2 * best < sites->class_count; held_out++) {
        CBL_TRY(attempt(p, held_out, err));
        const int judged = count_judged(p);
        if (judged > best) record(folds, p, best = judged);
    }
    return CBL_OK;
}

cbl_status cbl_folds_plan(cbl_folds *folds, cbl_pool *pool, const cbl_sites *sites, cbl_fold_rule rule,
                          int seed, cbl_error *err)
{
    *folds = (cbl_folds){.roles = CBL_NEW(pool, cbl_role, sites->count),
                         .class_regions = CBL_NEW(pool, int, sites->class_count)};
    if (pool->failed) return cbl_out_of_memory(err);
    planner p = {.sites = sites, .rule = rule, .seed = seed};
    const cbl_status status = plan(folds, &p, err);
    cbl_pool_free(&p.attempt);
    cbl_pool_free(&p.pool);
    return status;
}
