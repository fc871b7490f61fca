/* Disjoint sets (union-find): the items 0 to n - 1 are sorted into parts by joining them two at a time. */
#pragma once

#include "base/pool.h"

typedef struct {
    int count; /* of parts, once numbered */
    int *of; /* for each item: its part, once numbered; until then, an earlier item of its part, or itself */
} cbl_partition;

/* Starts with each item in a part of its own. `of` is NULL when out of memory. */
cbl_partition cbl_partition_new(cbl_pool *pool, int items);
void cbl_partition_join(cbl_partition *partition, int a, int b);
/* Ends the joining, and numbers the parts from 0 in the order of their first items. */
void cbl_partition_number(cbl_partition *partition, int items);

/* The items of part p are items[starts[p]] up to items[starts[p + 1]]. */
typedef struct {
    int *starts, *items;
} cbl_members;

/* Lists the items of each part of a numbered partition. A lack of memory shows in the pool. */
cbl_members cbl_partition_members(const cbl_partition *partition, int items, cbl_pool *pool);

static inline int cbl_part_size(const cbl_members *members, int part)
{
    return members->starts[part + 1] - members->starts[part];
}
