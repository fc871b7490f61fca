#include "labels/partition.h"

#include "base/numbers.h"

cbl_partition cbl_partition_new(cbl_pool *pool, int items)
{
    const cbl_partition partition = {items, CBL_NEW(pool, int, items)};
    if (!partition.of) return partition;
    for (int i = 0; i < items; i++) partition.of[i] = i;
    return partition;
}

static int find_root(int *parents, int item)
{
    while (parents[item] != item) item = parents[item] = parents[parents[item]];
    return item;
}

void cbl_partition_join(cbl_partition *partition, int a, int b)
{
    a = find_root(partition->of, a);
    b = find_root(partition->of, b);
    partition->of[CBL_MAX(a, b)] = CBL_MIN(a, b);
}

void cbl_partition_number(cbl_partition *partition, int items)
{
    int *of = partition->of;
    partition->count = 0;
    for (int i = 0; i < items; i++) of[i] = of[i] == i ? partition->count++ : of[of[i]];
}

cbl_members cbl_partition_members(const cbl_partition *partition, int items, cbl_pool *pool)
{
    const cbl_members members = {CBL_NEW(pool, int, partition->count + 2), CBL_NEW(pool, int, items)};
    if (pool->failed) return members;
    int *next = members.starts + 1;
    for (int i = 0; i < items; i++) next[partition->of[i] + 1]++;
    for (int p = 0; p < partition->count; p++) next[p + 1] += next[p];
    for (int i = 0; i < items; i++) members.items[next[partition->of[i]]++] = i;
    return members;
}
