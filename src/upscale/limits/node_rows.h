/* Rows of the limiter's nodes, each for one group of bands. Few nodes are ever other than zero, so a row
 * takes memory in blocks, and only for those. Threads may work on different rows at once. */
#pragma once

#include "base/pool.h"
#include "upscale/limits/lanes.h"

enum { CBL_NODE_BLOCK = 16 };

typedef struct {
    bool *is_set;       /* a node is zero unless it is set */
    cbl_lanes **blocks; /* NULL where all are zero */
    /* The row's room for blocks, which lie `stride` apart, and how many it uses. */
    cbl_lanes *room;
    size_t stride, used;
} cbl_node_row;

/* Gives `count` rows of zeros, which `pool` owns. NULL when out of memory. */
cbl_node_row *cbl_node_rows_new(cbl_pool *pool, int count, int nodes);
/* The most memory that a row takes. */
double cbl_node_row_bytes(int nodes);
void cbl_node_row_clear(cbl_node_row *row, int nodes);

static inline cbl_lanes cbl_node_value(const cbl_node_row *row, size_t node)
{
    const cbl_lanes *block = row->blocks[node / CBL_NODE_BLOCK];
    return block ? block[node % CBL_NODE_BLOCK] : (cbl_lanes){0};
}

/* Marks a node as set, and returns its value to change. */
static inline cbl_lanes *cbl_node_set(cbl_node_row *row, size_t node)
{
    cbl_lanes **block = &row->blocks[node / CBL_NODE_BLOCK];
    if (!*block) *block = memset(row->room + row->used++ * row->stride, 0, CBL_NODE_BLOCK * sizeof **block);
    row->is_set[node] = true;
    return *block + node % CBL_NODE_BLOCK;
}
