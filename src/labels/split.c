#include "labels/split.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/random.h"

static size_t training_size(size_t size, int id, cbl_split_rule rule, const cbl_job *job)
{
    size_t asked = rule.per_class ? (size_t)rule.per_class : (size_t)llround(rule.fraction * (double)size);
    size_t given = CBL_MAX(1, CBL_MIN(asked, size - 1));
    if (given != asked || size == 1)
        cbl_notice(job, "class %d has only %zu labelled pixel%s: %zu for training and %zu for testing", id,
                   size, size == 1 ? "" : "s", given, size - given);
    return given;
}

static cbl_status draw(bool *chosen, cbl_pool *pool, const cbl_labels *labels, cbl_split_rule rule,
                       const cbl_job *job, cbl_error *err)
{
    const cbl_classes *classes = &labels->classes;
    size_t *members = CBL_NEW(pool, size_t, labels->count), *ends = CBL_NEW(pool, size_t, classes->count);
    if (pool->failed) return cbl_out_of_memory(err);
    for (int k = 1; k < classes->count; k++) ends[k] = ends[k - 1] + labels->class_sizes[k - 1];
    for (size_t i = 0; i < labels->count; i++)
        members[ends[cbl_class_index(classes, labels->items[i].id)]++] = i;

    for (int k = 0; k < classes->count; k++) {
        size_t size = labels->class_sizes[k], *own = members + ends[k] - size;
        cbl_random random = cbl_random_stream(job->seed, classes->items[k].id);
        cbl_random_shuffle(&random, own, size);
        for (size_t i = training_size(size, classes->items[k].id, rule, job); i-- > 0;) chosen[own[i]] = true;
    }
    return CBL_OK;
}

cbl_status cbl_labels_split(cbl_labels *train, cbl_labels *test, const cbl_labels *labels,
                            cbl_split_rule rule, const cbl_job *job, cbl_error *err)
{
    double bytes = (double)labels->count * (2 * sizeof(cbl_label) + sizeof(size_t) + sizeof(bool));
    CBL_TRY(cbl_require_memory(job, bytes, "splitting the labels", err));
    cbl_pool pool = {0};
    bool *chosen = CBL_NEW(&pool, bool, labels->count);
    cbl_status status = draw(chosen, &pool, labels, rule, job, err);
    if (!status) status = cbl_labels_select(train, labels, chosen, true, err);
    if (!status) status = cbl_labels_select(test, labels, chosen, false, err);
    cbl_pool_free(&pool);
    return status;
}

cbl_status cbl_labels_of_classes(cbl_labels *labels, const cbl_labels *from, const bool *wanted,
                                 cbl_error *err)
{
    bool *keep = calloc(from->count + 1, sizeof *keep);
    if (!keep) return cbl_out_of_memory(err);
    for (size_t i = 0; i < from->count; i++)
        keep[i] = wanted[cbl_class_index(&from->classes, from->items[i].id)];
    cbl_status status = cbl_labels_select(labels, from, keep, true, err);
    free(keep);
    return status;
}
