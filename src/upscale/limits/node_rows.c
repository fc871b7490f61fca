#include "upscale/limits/node_rows.h"

#include <stdlib.h>

#include "base/numbers.h"

static void free_room(void *room)
{
    free(*(void **)room);
}

/* The rows' first blocks lie together, then their second ones, and so on, so most pages stay untouched. The
 * pool's own memory would be zeroed, and have huge pages. */
cbl_node_row *cbl_node_rows_new(cbl_pool *pool, int count, int nodes)
{
    const size_t blocks = cbl_divide_up(nodes, CBL_NODE_BLOCK), stride = (size_t)count * CBL_NODE_BLOCK;
    cbl_node_row *rows = CBL_NEW(pool, cbl_node_row, count);
    bool *flags = CBL_NEW(pool, bool, count, nodes);
    cbl_lanes **pointers = CBL_NEW(pool, cbl_lanes *, count, blocks),
              **room = cbl_pool_alloc_finalised(pool, sizeof *room, free_room);
    size_t bytes;
    if (pool->failed || __builtin_mul_overflow(blocks, stride * sizeof **room, &bytes) ||
        !(*room = malloc(bytes)))
        return NULL;
    for (size_t i = 0; i < (size_t)count; i++)
        rows[i] = (cbl_node_row){.is_set = flags + i * nodes,
                                 .blocks = pointers + i * blocks,
                                 .room = *room + i * CBL_NODE_BLOCK,
                                 .stride = stride};
    return rows;
}

double cbl_node_row_bytes(int nodes)
{
    return (double)cbl_divide_up(nodes, CBL_NODE_BLOCK) *
           (CBL_NODE_BLOCK * (sizeof(cbl_lanes) + sizeof(bool)) + sizeof(cbl_lanes *));
}

void cbl_node_row_clear(cbl_node_row *row, int nodes)
{
    if (!row->used) return;
    memset(row->is_set, false, nodes);
    memset(row->blocks, 0, cbl_divide_up(nodes, CBL_NODE_BLOCK) * sizeof *row->blocks);
    row->used = 0;
}
