/* Growing one decision tree. With n_k the weight of class k on one side of a split, and n their sum, the Gini
 * impurity is lowest where sum(n_k^2) / n, added over both sides, is highest. */
#include <string.h>

#include "classify/methods/forest/forest.h"

enum { MAX_INSERTION_SORT = 48, DIGITS = 256 };

typedef struct {
    uint32_t key, sample; /* keys are in the order of the values */
} entry;

typedef struct {
    uint32_t first, end;
} span;

struct cbl_tree_builder {
    const float *columns;
    const int *classes;
    size_t count;
    int channels, class_count;
    int *weights;    /* how often the bootstrap drew each sample */
    int *features;   /* in the order of the last draw */
    uint32_t *drawn; /* the bootstrap's distinct samples; each node has a span of them */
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
    if (!columns) return NULL;
    for (size_t i = 0; i < patches->count; i++)
        for (int c = 0; c < patches->channels; c++)
            columns[c * patches->count + i] = patches->items[i].corner[c];
    return columns;
}

cbl_tree_builder *cbl_tree_builder_new(cbl_pool *pool, const cbl_samples *samples, const float *columns)
{
    const size_t count = samples->patches.count;
    const cbl_tree_builder builder = {.columns = columns,
                                      .classes = samples->classes,
                                      .count = count,
                                      .channels = samples->patches.channels,
                                      .class_count = samples->class_count,
                                      .weights = CBL_NEW(pool, int, count),
                                      .features = CBL_NEW(pool, int, samples->patches.channels),
                                      .drawn = CBL_NEW(pool, uint32_t, count),
                                      .spans = CBL_NEW(pool, span, CBL_NODES_PER_SAMPLE, count),
                                      .entries = CBL_NEW(pool, entry, count),
                                      .spare = CBL_NEW(pool, entry, count),
                                      .totals = CBL_NEW(pool, int64_t, samples->class_count),
                                      .left = CBL_NEW(pool, int64_t, samples->class_count)};
    return pool->failed ? NULL : cbl_pool_copy(pool, &builder, 1, sizeof builder);
}

static uint32_t key_of(float value)
{
    uint32_t bits;
    value += 0; /* -0 becomes 0 */
    memcpy(&bits, &value, sizeof bits);
    return bits >> 31 ? ~bits : bits | 1U << 31;
}

static void insertion_sort(entry *entries, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const entry moving = entries[i];
        size_t j = i;
        for (; j > 0 && entries[j - 1].key > moving.key; j--) entries[j] = entries[j - 1];
        entries[j] = moving;
    }
}

/* Sorts by one byte in each pass. Sorting is most of the work, and qsort is far slower. */
static void radix_sort(entry *entries, entry *spare, size_t count)
{
    for (int pass = 0; pass < 4; pass++) {
        const entry *from = pass % 2 ? spare : entries;
        entry *to = pass % 2 ? entries : spare;
        uint32_t starts[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++) starts[(from[i].key >> 8 * pass) % DIGITS + 1]++;
        for (int digit = 1; digit < DIGITS; digit++) starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++) to[starts[(from[i].key >> 8 * pass) % DIGITS]++] = from[i];
    }
}

/* Updates `best` if a split on this feature is better. Returns false if the feature does not vary in the
 * node. */
static bool try_feature(split *best, const cbl_tree_builder *b, span node, int feature)
{
    const float *values = b->columns + feature * b->count;
    const size_t count = node.end - node.first;
    entry *sorted = b->entries;
    for (size_t i = 0; i < count; i++)
        sorted[i] = (entry){key_of(values[b->drawn[node.first + i]]), b->drawn[node.first + i]};
    if (count <= MAX_INSERTION_SORT)
        insertion_sort(sorted, count);
    else
        radix_sort(sorted, b->spare, count);

    int64_t left = 0, right = 0, left_squares = 0, right_squares = 0;
    for (int k = 0; k < b->class_count; k++) {
        b->left[k] = 0;
        right += b->totals[k];
        right_squares += b->totals[k] * b->totals[k];
    }
    for (const entry *e = sorted; e + 1 < sorted + count; e++) {
        const int k = b->classes[e->sample], weight = b->weights[e->sample];
        left_squares += weight * (2 * b->left[k] + weight);
        right_squares -= weight * (2 * (b->totals[k] - b->left[k]) - weight);
        b->left[k] += weight;
        left += weight;
        right -= weight;
        const double purity = (double)left_squares / (double)left + (double)right_squares / (double)right;
        if (purity <= best->purity || e[0].key == e[1].key) continue;
        const float below = values[e[0].sample], above = values[e[1].sample], middle = below / 2 + above / 2;
        *best = (split){purity, feature, middle >= below && middle < above ? middle : below};
    }
    return sorted[0].key != sorted[count - 1].key;
}

static split best_split(const cbl_tree_builder *b, span node, int tries, cbl_random *random)
{
    split best = {0, CBL_LEAF, 0};
    for (int i = 0; i < b->channels && tries > 0; i++) {
        const size_t j = i + cbl_random_below(random, b->channels - i);
        const int feature = b->features[j];
        b->features[j] = b->features[i];
        b->features[i] = feature;
        tries -= try_feature(&best, b, node, feature);
    }
    return best;
}

/* Returns the heaviest class. */
static int weigh_classes(const cbl_tree_builder *b, span node, bool *is_pure)
{
    memset(b->totals, 0, b->class_count * sizeof *b->totals);
    int64_t total = 0;
    for (const uint32_t *sample = b->drawn + node.first; sample < b->drawn + node.end; sample++) {
        b->totals[b->classes[*sample]] += b->weights[*sample];
        total += b->weights[*sample];
    }
    int heaviest = 0;
    for (int k = 1; k < b->class_count; k++)
        if (b->totals[k] > b->totals[heaviest]) heaviest = k;
    *is_pure = b->totals[heaviest] == total;
    return heaviest;
}

/* Returns where the samples above the threshold start. */
static uint32_t partition(const cbl_tree_builder *b, span node, split by)
{
    const float *values = b->columns + by.feature * b->count;
    for (uint32_t i = node.first; i < node.end; i++) {
        const uint32_t sample = b->drawn[i];
        if (!(values[sample] <= by.threshold)) continue;
        b->drawn[i] = b->drawn[node.first];
        b->drawn[node.first++] = sample;
    }
    return node.first;
}

int cbl_grow_tree(cbl_tree_node *nodes, cbl_tree_builder *b, int tries, cbl_random random)
{
    memset(b->weights, 0, b->count * sizeof *b->weights);
    for (size_t i = 0; i < b->count; i++) b->weights[cbl_random_below(&random, b->count)]++;
    for (int c = 0; c < b->channels; c++) b->features[c] = c;
    b->spans[0] = (span){0, 0};
    for (uint32_t i = 0; i < b->count; i++)
        if (b->weights[i]) b->drawn[b->spans[0].end++] = i;

    int count = 1;
    for (int i = 0; i < count; i++) {
        const span node = b->spans[i];
        bool is_pure;
        nodes[i] = (cbl_tree_node){CBL_LEAF, weigh_classes(b, node, &is_pure), 0};
        if (is_pure) continue;
        const split best = best_split(b, node, tries, &random);
        const uint32_t middle = best.feature == CBL_LEAF ? node.end : partition(b, node, best);
        if (middle == node.first || middle == node.end) continue;
        nodes[i] = (cbl_tree_node){best.feature, count, best.threshold};
        b->spans[count++] = (span){node.first, middle};
        b->spans[count++] = (span){middle, node.end};
    }
    return count;
}
