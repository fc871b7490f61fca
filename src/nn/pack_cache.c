#include "nn/pack_cache.h"

#include <pthread.h>

struct cbl_pack_entry {
    cbl_pack_entry *next;
    cbl_pack_key key;
    float *data;
    pthread_mutex_t lock; /* guards what follows, so that different entries can be filled at once */
    bool is_filled;
    uint64_t version;
};

struct cbl_pack_cache {
    pthread_mutex_t lock; /* guards the list and the pool */
    cbl_pack_entry *entries;
    cbl_pool pool;
};

static void free_cache(void *item)
{
    cbl_pack_cache *cache = item;
    for (cbl_pack_entry *entry = cache->entries; entry; entry = entry->next)
        pthread_mutex_destroy(&entry->lock);
    pthread_mutex_destroy(&cache->lock);
    cbl_pool_free(&cache->pool);
}

cbl_pack_cache *cbl_pack_cache_new(cbl_pool *pool)
{
    cbl_pack_cache *cache = cbl_pool_alloc_finalised(pool, sizeof *cache, free_cache);
    if (cache) *cache = (cbl_pack_cache){.lock = PTHREAD_MUTEX_INITIALIZER};
    return cache;
}

size_t cbl_pack_cache_bytes(cbl_pack_cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    size_t bytes = cache->pool.bytes;
    pthread_mutex_unlock(&cache->lock);
    return bytes;
}

static bool same_key(const cbl_pack_key *a, const cbl_pack_key *b)
{
    return a->weight == b->weight && a->op == b->op && a->folded == b->folded && a->kernels == b->kernels &&
           a->algorithm == b->algorithm && a->variant == b->variant && a->with_gradient == b->with_gradient;
}

static cbl_pack_entry *add_entry(cbl_pack_cache *cache, const cbl_pack_key *key, size_t floats)
{
    float *data = CBL_NEW(&cache->pool, float, floats);
    cbl_pack_entry *entry = data ? CBL_NEW(&cache->pool, cbl_pack_entry, 1) : NULL;
    if (!entry) return NULL;
    *entry = (cbl_pack_entry){
        .next = cache->entries, .key = *key, .data = data, .lock = PTHREAD_MUTEX_INITIALIZER};
    return cache->entries = entry;
}

cbl_pack_entry *cbl_pack_cache_reserve(cbl_pack_cache *cache, const cbl_pack_key *key, size_t floats)
{
    pthread_mutex_lock(&cache->lock);
    cbl_pack_entry *entry = cache->entries;
    while (entry && !same_key(&entry->key, key)) entry = entry->next;
    if (!entry) entry = add_entry(cache, key, floats);
    pthread_mutex_unlock(&cache->lock);
    return entry;
}

float *cbl_pack_entry_data(const cbl_pack_entry *entry)
{
    return entry->data;
}

void cbl_pack_entry_fill(cbl_pack_entry *entry, uint64_t version, void (*pack)(void *context), void *context)
{
    pthread_mutex_lock(&entry->lock);
    if (!entry->is_filled || entry->version != version) pack(context);
    entry->is_filled = true;
    entry->version = version;
    pthread_mutex_unlock(&entry->lock);
}
