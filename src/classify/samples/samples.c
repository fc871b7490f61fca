#include "classify/samples/samples.h"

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
    *subset = *samples;
    subset->patches.count = count;
    subset->patches.items = patches;
    subset->classes = classes;
    subset->places = places;
    subset->groups = groups;
    return CBL_OK;
}

cbl_status cbl_samples_subsample(cbl_samples *subset, cbl_pool *pool, const cbl_samples *samples,
                                 size_t max_count, int seed, cbl_error *err)
{
    cbl_subsample draw;
    CBL_TRY(cbl_subsample_by_class(&draw, pool, samples->classes, samples->patches.count,
                                   samples->class_count, max_count, seed, err));
    return cbl_samples_select(subset, pool, samples, draw.indices, draw.count, err);
}
