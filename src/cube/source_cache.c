#include "cube/source_cache.h"

typedef struct {
    cbl_source base;
    cbl_shelf *shelf;
    int index;
} shelved;

void cbl_shelf_close(cbl_shelf *shelf)
{
    cbl_source_free(shelf->current);
    shelf->current = NULL;
}

static cbl_status take(cbl_shelf *shelf, int index, bool again, cbl_error *err)
{
    cbl_shelf_close(shelf);
    shelf->index = index;
    const cbl_status status = shelf->open(shelf->context, index, again, &shelf->current, err);
    if (status) cbl_shelf_close(shelf);
    return status;
}

static cbl_status read_shelved(cbl_source *source, cbl_tile *tile, cbl_error *err)
{
    const shelved *self = (shelved *)source;
    cbl_shelf *shelf = self->shelf;
    if (!shelf->current || shelf->index != self->index) CBL_TRY(take(shelf, self->index, true, err));
    const cbl_cube_info *now = &shelf->current->info, *then = &source->info;
    if (now->rows != then->rows || now->cols != then->cols || now->bands != then->bands)
        return cbl_fail(err, CBL_ERR_INPUT, "%s changed while it was being read", source->name);
    return shelf->current->read(shelf->current, tile, err);
}

cbl_status cbl_shelf_add(cbl_source **stand_in, cbl_pool *pool, cbl_shelf *shelf, int index, cbl_error *err)
{
    CBL_TRY(take(shelf, index, false, err));
    const cbl_cube_info *info = &shelf->current->info;
    shelved *self = CBL_NEW(pool, shelved, 1);
    if (!self) return cbl_out_of_memory(err);
    *self = (shelved){
        {.name = cbl_pool_printf(pool, "%s", shelf->current->name), .read = read_shelved}, shelf, index};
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
