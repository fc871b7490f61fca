/* The archive in memory. Its file format is in safetensors.c. */
#include "base/archive.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

void *cbl_archive_add(cbl_archive *archive, const char *name, cbl_dtype type, int rank, const int *dims)
{
    cbl_array array = {
        .name = cbl_pool_printf(&archive->pool, "%s", name), .type = type, .rank = rank, .count = 1};
    for (int i = 0; i < rank; i++) {
        array.dims[i] = dims[i];
        if (__builtin_mul_overflow(array.count, dims[i], &array.count)) array.count = SIZE_MAX;
    }
    array.data = cbl_pool_alloc(&archive->pool, array.count, cbl_dtype_size(type));
    cbl_array *arrays = cbl_pool_grow(&archive->pool, archive->arrays, archive->count, sizeof array);
    if (!array.name || !array.data || !arrays) return NULL;
    archive->arrays = arrays;
    arrays[archive->count++] = array;
    return array.data;
}

const cbl_array *cbl_archive_find(const cbl_archive *archive, const char *name)
{
    for (int i = 0; i < archive->count; i++)
        if (!strcmp(archive->arrays[i].name, name)) return &archive->arrays[i];
    return NULL;
}

cbl_status cbl_archive_get(const cbl_archive *archive, const char *name, cbl_dtype type, int rank, int *dims,
                           const void **data, cbl_error *err)
{
    const cbl_array *array = cbl_archive_find(archive, name);
    if (!array) return cbl_fail(err, CBL_ERR_INPUT, "the tensor '%s' is missing", name);
    if (array->type != type) return cbl_fail(err, CBL_ERR_INPUT, "the tensor '%s' has the wrong type", name);
    if (array->rank != rank)
        return cbl_fail(err, CBL_ERR_INPUT, "the tensor '%s' has %d axes instead of %d", name, array->rank,
                        rank);
    for (int i = 0; i < rank; i++) {
        if (dims[i] >= 0 && dims[i] != array->dims[i])
            return cbl_fail(err, CBL_ERR_INPUT, "axis %d of the tensor '%s' has length %d instead of %d",
                            i + 1, name, array->dims[i], dims[i]);
        dims[i] = array->dims[i];
    }
    *data = array->data;
    return CBL_OK;
}

cbl_status cbl_archive_floats(const float **values, const cbl_archive *archive, const char *name, int rank,
                              int *dims, cbl_error *err)
{
    const void *data;
    CBL_TRY(cbl_archive_get(archive, name, CBL_F32, rank, dims, &data, err));
    *values = data;
    for (size_t i = cbl_archive_find(archive, name)->count; i-- > 0;)
        if (!isfinite((*values)[i]))
            return cbl_fail(err, CBL_ERR_INPUT, "%s holds values that are not finite", name);
    return CBL_OK;
}

cbl_status cbl_archive_add_floats(cbl_archive *archive, const char *name, int rank, const int *dims,
                                  const float *values, cbl_error *err)
{
    float *copy = cbl_archive_add(archive, name, CBL_F32, rank, dims);
    if (!copy) return cbl_out_of_memory(err);
    memcpy(copy, values, cbl_archive_find(archive, name)->count * sizeof *copy);
    return CBL_OK;
}

void cbl_archive_free(cbl_archive *archive)
{
    json_decref(archive->metadata);
    cbl_pool_free(&archive->pool);
    *archive = (cbl_archive){0};
}
