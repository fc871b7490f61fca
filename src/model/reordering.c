#include "model/reordering.h"

#include <string.h>

typedef struct {
    cbl_sink base;
    cbl_sink *next;
    int *order; /* the cube's band for each of the model's */
    float *spectrum;
} restoring_sink;

/* Works in place, since nothing uses a tile after it is written. */
static cbl_status restore_order(cbl_sink *sink, const cbl_tile *tile, cbl_error *err)
{
    const restoring_sink *self = (restoring_sink *)sink;
    for (size_t p = 0; p < cbl_window_pixels(tile->window); p++) {
        float *pixel = tile->values + p * tile->bands;
        memcpy(self->spectrum, pixel, tile->bands * sizeof *pixel);
        for (int b = 0; b < tile->bands; b++) pixel[self->order[b]] = self->spectrum[b];
    }
    return self->next->write(self->next, tile, err);
}

cbl_status cbl_reorder_bands(cbl_reordering *reordering, const cbl_model *model, cbl_source **source,
                             cbl_sink **sink, cbl_error *err)
{
    const int bands = model->bands;
    const cbl_status as_stored = cbl_model_check_bands(model, *source, err);
    const cbl_cube_info *info = &(*source)->info;
    const bool must_sort = model->sorts_bands && !cbl_wavelengths_rise(info);
    if (info->bands != bands || !(as_stored || must_sort)) return as_stored;

    restoring_sink *self = cbl_sink_new(sizeof *self);
    if (!self) return cbl_out_of_memory(err);
    reordering->sink = &self->base;
    cbl_pool *pool = &self->base.pool;
    self->base.write = restore_order;
    self->base.block_rows = (*sink)->block_rows;
    self->next = *sink;
    self->order = CBL_NEW(pool, int, bands);
    self->spectrum = CBL_NEW(pool, float, bands);
    const int *wanted = cbl_bands_by_wavelength(model->wavelengths, bands, pool);
    const int *found = cbl_bands_by_wavelength(info->wavelengths, bands, pool);
    if (pool->failed) return cbl_out_of_memory(err);
    for (int i = 0; i < bands; i++) self->order[wanted[i]] = found[i];
    CBL_TRY(cbl_view_bands(&reordering->view, *source, self->order, bands, err));
    cbl_error unwanted; /* the first message counts bands as the user does */
    if (as_stored && cbl_model_check_bands(model, reordering->view, &unwanted)) return as_stored;
    *source = reordering->view;
    *sink = reordering->sink;
    return CBL_OK;
}

void cbl_reordering_free(cbl_reordering *reordering)
{
    cbl_sink_free(reordering->sink);
    cbl_source_free(reordering->view);
}
