/* Keeps only the most recently read of many sources open, so that the others cost no file handles and little
 * memory. */
#pragma once

#include "cube/source.h"

typedef struct {
    /* Opens one source, on whichever thread reads, after the last was closed. `again` is false the first
     * time. */
    cbl_status (*open)(void *context, int index, bool again, cbl_source **source, cbl_error *err);
    void *context;
    cbl_source *current; /* may be NULL */
    int index;           /* of `current` */
} cbl_source_cache;

/* Opens source `index` as cache->current, and gives a proxy that reopens it whenever it is read. The proxy
 * has a copy of its size, bands and georeferencing. It belongs to `pool`, so do not free it. */
cbl_status cbl_source_cache_add(cbl_source **proxy, cbl_pool *pool, cbl_source_cache *cache, int index,
                                cbl_error *err);
void cbl_source_cache_close(cbl_source_cache *cache);
