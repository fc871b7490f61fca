#include "nn/params.h"

#include <string.h>

#include "base/random.h"

cbl_param *cbl_params_find(const cbl_params *params, const char *name)
{
    for (int i = 0; i < params->count; i++)
        if (strcmp(params->items[i]->name, name) == 0) return params->items[i];
    return NULL;
}

cbl_param *cbl_params_add(cbl_params *params, const cbl_param *like)
{
    cbl_pool *pool = &params->pool;
    cbl_param **items = cbl_pool_grow(pool, params->items, params->count, sizeof(cbl_param *));
    cbl_param *param = cbl_pool_copy(pool, like, 1, sizeof *like);
    if (!items || !param) return NULL;
    param->name = cbl_pool_printf(pool, "%s", like->name);
    param->count = 1;
    for (int axis = 0; axis < like->rank; axis++) param->count *= like->dims[axis];
    param->value = CBL_NEW(pool, float, param->count);
    param->gradient = CBL_NEW(pool, float, param->count);
    if (pool->failed) return NULL;
    params->items = items;
    return items[params->count++] = param;
}

void cbl_params_initialise(cbl_params *params, uint64_t seed)
{
    for (int i = 0; i < params->count; i++) {
        cbl_param *param = params->items[i];
        cbl_random random = cbl_random_stream(~seed, i); /* ~seed, since training's steps use the seed */
        for (size_t k = 0; k < param->count; k++)
            param->value[k] = (float)(param->mean + param->deviation * cbl_random_normal(&random));
    }
    params->version++;
}

int cbl_params_copy_matching(cbl_params *params, const cbl_params *from)
{
    int count = 0;
    for (int i = 0; i < params->count; i++) {
        cbl_param *param = params->items[i];
        const cbl_param *other = cbl_params_find(from, param->name);
        if (!other || other->rank != param->rank ||
            memcmp(other->dims, param->dims, param->rank * sizeof(int)) != 0)
            continue;
        memcpy(param->value, other->value, param->count * sizeof(float));
        count++;
    }
    params->version++;
    return count;
}

void cbl_params_clear_gradients(cbl_params *params)
{
    for (int i = 0; i < params->count; i++)
        memset(params->items[i]->gradient, 0, params->items[i]->count * sizeof(float));
}

size_t cbl_params_count_learned(const cbl_params *params)
{
    size_t count = 0;
    for (int i = 0; i < params->count; i++)
        if (params->items[i]->kind != CBL_PARAM_STATISTIC) count += params->items[i]->count;
    return count;
}

cbl_status cbl_params_keep_packed(cbl_params *params, cbl_error *err)
{
    if (!params->pack_cache) params->pack_cache = cbl_pack_cache_new(&params->pool);
    return params->pack_cache ? CBL_OK : cbl_out_of_memory(err);
}

void cbl_params_free(cbl_params *params)
{
    cbl_pool_free(&params->pool);
    *params = (cbl_params){0};
}

cbl_status cbl_params_store(const cbl_params *params, cbl_archive *archive, cbl_error *err)
{
    for (int i = 0; i < params->count; i++) {
        const cbl_param *param = params->items[i];
        float *copy = cbl_archive_add(archive, param->name, CBL_F32, param->rank, param->dims);
        if (!copy) return cbl_out_of_memory(err);
        memcpy(copy, param->value, param->count * sizeof *copy);
    }
    return CBL_OK;
}

cbl_status cbl_params_restore(cbl_params *params, const cbl_archive *archive, cbl_error *err)
{
    params->version++;
    for (int i = 0; i < params->count; i++) {
        cbl_param *param = params->items[i];
        const void *stored;
        CBL_TRY(cbl_archive_get(archive, param->name, CBL_F32, param->rank, param->dims, &stored, err));
        memcpy(param->value, stored, param->count * sizeof(float));
    }
    return CBL_OK;
}
