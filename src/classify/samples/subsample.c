#include "classify/samples/subsample.h"

#include "base/numbers.h"
#include "base/random.h"

/* A class keeps at least MIN_PER_CLASS items, and at least an even share divided by EVEN_SHARE_DIVISOR. */
enum { MIN_PER_CLASS = 10, EVEN_SHARE_DIVISOR = 8 };

cbl_status cbl_subsample_by_class(cbl_subsample *draw, cbl_pool *pool, const int *classes, size_t total,
                                  int class_count, size_t max_count, int seed, cbl_error *err)
{
    const size_t even_share = max_count / class_count,
                 min_share =
                     CBL_MAX(1, CBL_MAX(even_share / EVEN_SHARE_DIVISOR, CBL_MIN(MIN_PER_CLASS, even_share)));
    size_t *order = CBL_NEW(pool, size_t, total), *sizes = CBL_NEW(pool, size_t, class_count);
    size_t *next = CBL_NEW(pool, size_t, class_count), *ends = CBL_NEW(pool, size_t, class_count);
    if (pool->failed) return cbl_out_of_memory(err);
    for (size_t i = 0; i < total; i++) {
        order[i] = i;
        sizes[classes[i]]++;
    }
    size_t count = 0;
    for (int k = 0; k < class_count; k++) {
        size_t share = total > max_count ? CBL_MAX(min_share, sizes[k] * max_count / total) : sizes[k];
        next[k] = count;
        ends[k] = count += CBL_MIN(sizes[k], share);
    }

    *draw = (cbl_subsample){count, CBL_NEW(pool, size_t, count)};
    if (!draw->indices) return cbl_out_of_memory(err);
    cbl_random random = cbl_random_stream(seed, 0);
    cbl_random_shuffle(&random, order, total);
    for (size_t i = 0; i < total; i++) {
        int k = classes[order[i]];
        if (next[k] < ends[k]) draw->indices[next[k]++] = order[i];
    }
    return CBL_OK;
}
