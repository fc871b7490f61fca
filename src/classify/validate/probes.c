#include "classify/validate/probes.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"

enum {
    MAX_PROBES = 5000, /* in a fold, roughly */
    ALWAYS_TRAIN = 2,  /* the first scattered labels of each class */
};

typedef enum { SCATTERED, INSIDE, ON_STRIP } role;

typedef struct {
    int blob;
    float depth;  /* along the fold's direction */
    size_t index; /* into `train` */
} entry;

static int by_blob_and_depth(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    if (a->blob != b->blob) return a->blob < b->blob ? -1 : 1;
    if (a->depth != b->depth) return a->depth < b->depth ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

/* The labels of a blob that is too small to spare a strip stay SCATTERED. */
static void find_strips(uint8_t *roles, entry *entries, size_t count, size_t every)
{
    qsort(entries, count, sizeof *entries, by_blob_and_depth);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && entries[end].blob == entries[first].blob) end++;
        const size_t strip_end = first + (end - first) / every;
        if (strip_end == first) continue;
        for (size_t i = first; i < end; i++) roles[entries[i].index] = i < strip_end ? ON_STRIP : INSIDE;
    }
}

cbl_status cbl_set_probes_aside(size_t *probes, size_t *probe_count, size_t *train, size_t *train_count,
                                const cbl_samples *samples, const cbl_folds *plan, int fold, cbl_error *err)
{
    const size_t count = *train_count, every = CBL_MAX(CBL_PROBE_EVERY, count / MAX_PROBES);
    cbl_pool pool = {0};
    entry *entries = CBL_NEW(&pool, entry, count);
    uint8_t *roles = CBL_NEW(&pool, uint8_t, count);
    if (pool.failed) {
        cbl_pool_free(&pool);
        return cbl_out_of_memory(err);
    }
    const double angle = 2 * M_PI * fold / CBL_MAX_FOLDS, down = cos(angle), right = sin(angle);
    for (size_t i = 0; i < count; i++) {
        const cbl_place *place = &samples->places[train[i]];
        entries[i] =
            (entry){plan->assignments[train[i]].blob, (float)(-down * place->row - right * place->col), i};
    }
    find_strips(roles, entries, count, every);

    size_t seen[CBL_MAX_CLASSES] = {0};
    *train_count = *probe_count = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t k = samples->classes[train[i]], phase = 2 * (size_t)fold + 3 * k;
        bool is_probe = roles[i] == ON_STRIP;
        if (roles[i] == SCATTERED) is_probe = ++seen[k] > ALWAYS_TRAIN && (seen[k] + phase) % every == 0;
        if (is_probe)
            probes[(*probe_count)++] = train[i];
        else
            train[(*train_count)++] = train[i];
    }
    cbl_pool_free(&pool);
    return CBL_OK;
}
