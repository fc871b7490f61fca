/* Random subsets of a training set, for methods whose cost grows faster than their labels. */
#pragma once

#include "base/pool.h"

typedef struct {
    size_t count;
    size_t *indices; /* sorted by class, and in random order within each */
} cbl_subsample;

/* Draws about `max_count` of `total` items, whose `classes` count from 0. Classes keep their shares, but none
 * is cut below a few items, or an eighth of an even share. The result belongs to `pool`. */
cbl_status cbl_subsample_by_class(cbl_subsample *draw, cbl_pool *pool, const int *classes, size_t total,
                                  int class_count, size_t max_count, int seed, cbl_error *err);
