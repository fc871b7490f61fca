/* Weights in the packed form that a back end's products read. Layers that share their parameters share one
 * entry. Several threads may use a cache at once. */
#pragma once

#include <stdint.h>

#include "base/pool.h"

/* Everything that decides the contents of an entry, besides the parameters' values. The cache only compares
 * these fields. */
typedef struct {
    const void *op, *weight;
    const void *folded;              /* the first parameter of a folded batch norm, or NULL */
    const void *kernels, *algorithm; /* which choose the layout */
    int variant;                     /* whatever else the op's layout depends on */
    bool with_gradient;              /* the entry also holds the form for the input's gradient */
} cbl_pack_key;

typedef struct cbl_pack_cache cbl_pack_cache;
typedef struct cbl_pack_entry cbl_pack_entry;

/* The cache ends with `pool`. NULL when out of memory. */
cbl_pack_cache *cbl_pack_cache_new(cbl_pool *pool);
/* The memory of all entries. */
size_t cbl_pack_cache_bytes(cbl_pack_cache *cache);
/* Finds the entry for `key`, or adds an unfilled one of `floats` floats. NULL when out of memory. */
cbl_pack_entry *cbl_pack_cache_reserve(cbl_pack_cache *cache, const cbl_pack_key *key, size_t floats);

/* Aligned to a cache line. It stays in place as long as the cache. */
float *cbl_pack_entry_data(const cbl_pack_entry *entry);
/* Calls `pack` to fill the entry, unless it already holds this version of the parameters. Waits if another
 * thread is filling it. */
void cbl_pack_entry_fill(cbl_pack_entry *entry, uint64_t version, void (*pack)(void *context), void *context);
