#include "base/memory_file.h"

#include <string.h>

static void free_content(void *file)
{
    cbl_pool_free(&((cbl_memory_file *)file)->pool);
}

cbl_status cbl_memory_file_put(cbl_memory_file **list, const cbl_memory_file *file, cbl_pool *pool,
                               cbl_error *err)
{
    cbl_memory_file *place = cbl_memory_file_named(*list, file->name), copy = *file;
    copy.name = place ? place->name : cbl_pool_printf(pool, "%s", file->name);
    copy.next = place ? place->next : *list;
    if (!place) {
        place = copy.name ? cbl_pool_alloc_finalised(pool, sizeof *place, free_content) : NULL;
        if (!place) return cbl_out_of_memory(err);
        *list = place;
    }
    free_content(place);
    *place = copy;
    return CBL_OK;
}

cbl_memory_file *cbl_memory_file_named(cbl_memory_file *list, const char *name)
{
    for (cbl_memory_file *file = list; file && name; file = file->next)
        if (!strcmp(file->name, name)) return file;
    return NULL;
}

cbl_status cbl_memory_file_reserve(cbl_memory_file *file, cbl_error *err)
{
    if (!file->is_output)
        return cbl_fail(err, CBL_ERR_OUTPUT, "%s is an input, so it cannot be an output; choose another name",
                        file->name);
    if (file->is_reserved)
        return cbl_fail(err, CBL_ERR_OUTPUT, "%s would be written twice; give each output its own name",
                        file->name);
    file->is_reserved = true;
    return CBL_OK;
}
