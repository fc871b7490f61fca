#include "cube/source_cache.h"

typedef struct {
    cbl_source base;
    cbl_source_cache *cache;
    int index;
} shelved;

void cbl_source_cache_close(cbl_source_cache *cache)
{
    cbl_source_free(cache->current);
    cache->current = NULL;
}

static cbl_status take(cbl_source_cache *cache, int index, bool again, cbl_error *err)
{
    cbl_source_cache_close(cache);
    cache->index = index;
    const cbl_status status = cache->open(cache->context, index, again, &cache->current, err);
    if (status) cbl_source_cache_close(cache);
    return status;
}

static cbl_status read_shelved(cbl_source *source, cbl_tile *tile, cbl_error *err)
{
    const shelved *self = (shelved *)source;
    cbl_source_cache *cache = self->cache;
    if (!cache->current || cache->index != self->index) CBL_TRY(take(cache, self->index, true, err));
    const cbl_cube_info *now = &cache->current->info, *then = &source->info;
    if (now->rows != then->rows || now->cols != then->cols || now->bands != then->bands)
        return cbl_fail(err, CBL_ERR_INPUT, "%s changed while it was being read", source->name);
    return cache->current->read(cache->current, tile, err);
}

cbl_status cbl_source_cache_add(cbl_source **stand_in, cbl_pool *pool, cbl_source_cache *cache, int index,
                                cbl_error *err)
{
    CBL_TRY(take(cache, index, false, err));
    const cbl_cube_info *info = &cache->current->info;
    shelved *self = CBL_NEW(pool, shelved, 1);
    if (!self) return cbl_out_of_memory(err);
    *self = (shelved){
        {.name = cbl_pool_printf(pool, "%s", cache->current->name), .read = read_shelved}, cache, index};
    self->base.info =
        (cbl_cube_info){.rows = info->rows,
                        .cols = info->cols,
                        .bands = info->bands,
                        .wavelengths = cbl_pool_copy(pool, info->wavelengths, info->bands, sizeof(double)),
                        .fwhm = cbl_pool_copy(pool, info->fwhm, info->bands, sizeof(double)),
                        .bad_bands = cbl_pool_copy(pool, info->bad_bands, info->bands, sizeof(bool))};
    cbl_copy_position(&self->base.info, info, pool);
    *stand_in = &self->base;
    return pool->failed ? cbl_out_of_memory(err) : CBL_OK;
}
