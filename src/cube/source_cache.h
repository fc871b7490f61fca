/* Many sources, of which only the one read last is open, so that they cost no file handles and little memory.
 */
#pragma once

#include "cube/source.h"

typedef struct {
    /* Called when no other is open, on whichever thread reads. `again` is false the first time. */
    cbl_status (*open)(void *context, int index, bool again, cbl_source **source, cbl_error *err);
    void *context;
    cbl_source *current; /* may be NULL */
    int index;           /* of `current` */
} cbl_source_cache;

/* Opens source `index` as cache->current, and gives a stand-in that opens it again when need be. The stand-in
 * has a copy of its size, bands and place, and belongs to `pool`: do not free it. */
cbl_status cbl_source_cache_add(cbl_source **stand_in, cbl_pool *pool, cbl_source_cache *cache, int index,
                                cbl_error *err);
void cbl_source_cache_close(cbl_source_cache *cache);
