/* With n_k the weight of class k on one side of a split, and n their sum, the Gini impurity is lowest where
 * sum(n_k^2) / n, added over both sides, is highest. */
#include <string.h>

#include "classify/methods/forest/forest.h"

enum { FEW = 48, DIGITS = 256 };

typedef struct {
    uint32_t key, sample; /* keys are in the order of the values */
} entry;

typedef struct {
    uint32_t first, end;
} span;

struct cbl_grower {
    const float *columns;
    const int *classes;
    size_t count;
    int channels, class_count;
    int *weights;    /* how often the bootstrap drew each sample */
    int *features;   /* in the order of the last draw */
    uint32_t *drawn; /* those of a node are a span of them */
    span *spans;
    entry *entries, *spare;
    int64_t *totals, *left; /* for each class */
};

typedef struct {
    double purity;
    int feature;
    float threshold;
} split;

float *cbl_feature_columns(cbl_pool *pool, const cbl_patches *patches)
{
    float *columns = CBL_NEW(pool, float, patches->count, patches->channels);
    for (size_t i = 0; columns && i < patches->count; i++)
        for (int c = 0; c < patches->channels; c++)
            columns[c * patches->count + i] = patches->items[i].corner[c];
    return columns;
}

cbl_grower *cbl_grower_new(cbl_pool *pool, const cbl_samples *samples, const float *columns)
{
    const size_t count = samples->patches.count;
    const cbl_grower grower = {columns,
                               samples->classes,
                               count,
                               samples->patches.channels,
                               samples->class_count,
                               CBL_NEW(pool, int, count),
                               CBL_NEW(pool, int, samples->patches.channels),
                               CBL_NEW(pool, uint32_t, count),
                               CBL_NEW(pool, span, (CBL_NODES_A_SAMPLE * count)),
                               CBL_NEW(pool, entry, count),
                               CBL_NEW(pool, entry, count),
                               CBL_NEW(pool, int64_t, samples->class_count),
                               CBL_NEW(pool, int64_t, samples->class_count)};
    return pool->failed ? NULL : cbl_pool_copy(pool, &grower, 1, sizeof grower);
}

static uint32_t key_of(float value)
{
    uint32_t bits;
    value += 0; /* -0 becomes 0 */
    memcpy(&bits, &value, sizeof bits);
    return bits >> 31 ? ~bits : bits | 1U << 31;
}

/* By insertion, or else by four passes of a radix sort. Sorting is most of the work, and qsort is far slower.
 */
static void sort_entries(entry *entries, entry *spare, size_t count)
{
    for (size_t i = 1; count <= FEW && i < count; i++) {
        const entry moving = entries[i];
        size_t j = i;
        for (; j > 0 && entries[j - 1].key > moving.key; j--) entries[j] = entries[j - 1];
        entries[j] = moving;
    }
    for (int pass = 0; count > FEW && pass < 4; pass++) {
        const entry *from = pass % 2 ? spare : entries;
        entry *to = pass % 2 ? entries : spare;
        uint32_t starts[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++) starts[(from[i].key >> 8 * pass) % DIGITS + 1]++;
        for (int digit = 1; digit < DIGITS; digit++) starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++) to[starts[(from[i].key >> 8 * pass) % DIGITS]++] = from[i];
    }
}

/* False where the feature does not vary. */
static bool try_feature(split *best, const cbl_grower *g, span node, int feature)
{
    const float *values = g->columns + feature * g->count;
    const size_t count = node.end - node.first;
    entry *sorted = g->entries;
    for (size_t i = 0; i < count; i++)
        sorted[i] = (entry){key_of(values[g->drawn[node.first + i]]), g->drawn[node.first + i]};
    sort_entries(sorted, g->spare, count);

    int64_t left = 0, right = 0, left_squares = 0, right_squares = 0;
    for (int k = 0; k < g->class_count; k++) {
        g->left[k] = 0;
        right += g->totals[k];
        right_squares += g->totals[k] * g->totals[k];
    }
    for (const entry *e = sorted; e + 1 < sorted + count; e++) {
        const int k = g->classes[e->sample], weight = g->weights[e->sample];
        left_squares += weight * (2 * g->left[k] + weight);
        right_squares -= weight * (2 * (g->totals[k] - g->left[k]) - weight);
        g->left[k] += weight;
        left += weight;
        right -= weight;
        const double purity = (double)left_squares / (double)left + (double)right_squares / (double)right;
        if (purity <= best->purity || e[0].key == e[1].key) continue;
        const float below = values[e[0].sample], above = values[e[1].sample], middle = below / 2 + above / 2;
        *best = (split){purity, feature, middle >= below && middle < above ? middle : below};
    }
    return sorted[0].key != sorted[count - 1].key;
}

static split best_split(const cbl_grower *g, span node, int tries, cbl_random *random)
{
    split best = {0, CBL_LEAF, 0};
    for (int i = 0; i < g->channels && tries > 0; i++) {
        const size_t j = i + cbl_random_below(random, g->channels - i);
        const int feature = g->features[j];
        g->features[j] = g->features[i];
        g->features[i] = feature;
        tries -= try_feature(&best, g, node, feature);
    }
    return best;
}

/* Returns the heaviest class. */
static int weigh_classes(const cbl_grower *g, span node, bool *is_pure)
{
    memset(g->totals, 0, g->class_count * sizeof *g->totals);
    int64_t total = 0;
    for (const uint32_t *sample = g->drawn + node.first; sample < g->drawn + node.end; sample++) {
        g->totals[g->classes[*sample]] += g->weights[*sample];
        total += g->weights[*sample];
    }
    int heaviest = 0;
    for (int k = 1; k < g->class_count; k++)
        if (g->totals[k] > g->totals[heaviest]) heaviest = k;
    *is_pure = g->totals[heaviest] == total;
    return heaviest;
}

/* Returns where the samples above the threshold start. */
static uint32_t partition(const cbl_grower *g, span node, split by)
{
    const float *values = g->columns + by.feature * g->count;
    for (uint32_t i = node.first; i < node.end; i++) {
        const uint32_t sample = g->drawn[i];
        if (!(values[sample] <= by.threshold)) continue;
        g->drawn[i] = g->drawn[node.first];
        g->drawn[node.first++] = sample;
    }
    return node.first;
}

int cbl_grow_tree(cbl_tree_node *nodes, cbl_grower *g, int tries, cbl_random random)
{
    memset(g->weights, 0, g->count * sizeof *g->weights);
    for (size_t i = 0; i < g->count; i++) g->weights[cbl_random_below(&random, g->count)]++;
    for (int c = 0; c < g->channels; c++) g->features[c] = c;
    g->spans[0] = (span){0, 0};
    for (uint32_t i = 0; i < g->count; i++)
        if (g->weights[i]) g->drawn[g->spans[0].end++] = i;

    int count = 1;
    for (int i = 0; i < count; i++) {
        const span node = g->spans[i];
        bool is_pure;
        nodes[i] = (cbl_tree_node){CBL_LEAF, weigh_classes(g, node, &is_pure), 0};
        if (is_pure) continue;
        const split best = best_split(g, node, tries, &random);
        const uint32_t middle = best.feature == CBL_LEAF ? node.end : partition(g, node, best);
        if (middle == node.first || middle == node.end) continue;
        nodes[i] = (cbl_tree_node){best.feature, count, best.threshold};
        g->spans[count++] = (span){node.first, middle};
        g->spans[count++] = (span){middle, node.end};
    }
    return count;
}
