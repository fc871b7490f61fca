#include "io/missing/mask.h"

#include <math.h>

#include "base/numbers.h"
#include "io/visit.h"

enum { MASK_PIECE_PIXELS = 1 << 16 };

typedef struct {
    cbl_source base;
    cbl_source *cube, *mask;
    cbl_tile mask_piece;
} masked_source;

static bool is_kept(float mask_value)
{
    return mask_value != 0 && !isnan(mask_value);
}

static bool find_kept_pixel(void *context, const cbl_tile *tile)
{
    bool *found = context;
    for (size_t p = 0; p < cbl_window_pixels(tile->window); p++) *found = *found || is_kept(tile->values[p]);
    return !*found;
}

cbl_status cbl_check_mask(cbl_source *mask, const cbl_source *cube, const cbl_job *job, cbl_error *err)
{
    const cbl_cube_info *own = &mask->info, *info = &cube->info;
    const char *name = mask->name;
    if (own->rows != info->rows || own->cols != info->cols)
        return cbl_fail(
            err, CBL_ERR_INPUT,
            "the mask %s has %d rows and %d columns, but %s has %d and %d; give one on the same grid", name,
            own->rows, own->cols, cube->name, info->rows, info->cols);
    if (cbl_grids_apart(info, own) > CBL_SAME_GROUND)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "the mask %s and %s cover different ground; give a mask on the same grid", name,
                        cube->name);
    bool keeps_any = false;
    CBL_TRY(cbl_visit_values(mask, job, find_kept_pixel, &keeps_any, err));
    if (!keeps_any)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "the mask %s leaves no pixel; it must be neither 0 nor no-data on those to keep",
                        name);
    return CBL_OK;
}

static cbl_status read_masked(cbl_source *source, cbl_tile *tile, cbl_error *err)
{
    masked_source *self = (masked_source *)source;
    CBL_TRY(self->cube->read(self->cube, tile, err));
    cbl_tile *mask = &self->mask_piece;
    const int cols = CBL_MIN(tile->window.cols, MASK_PIECE_PIXELS);
    for (cbl_window w = {0}; cbl_window_next(&w, tile->window, MASK_PIECE_PIXELS / cols, cols);) {
        mask->window = w;
        CBL_TRY(self->mask->read(self->mask, mask, err));
        for (int row = w.row; row < w.row + w.rows; row++)
            for (int col = w.col; col < w.col + w.cols; col++) {
                if (is_kept(*cbl_tile_pixel(mask, row, col))) continue;
                float *spectrum = cbl_tile_pixel(tile, row, col);
                for (int b = 0; b < tile->bands; b++) spectrum[b] = NAN;
            }
    }
    return CBL_OK;
}

static void close_masked(cbl_source *source)
{
    cbl_source_free(((masked_source *)source)->cube);
    cbl_source_free(((masked_source *)source)->mask);
}

cbl_status cbl_apply_mask(cbl_source **cube, cbl_source *mask, cbl_error *err)
{
    masked_source *self = cbl_source_new(sizeof *self, (*cube)->name);
    if (!self) return cbl_out_of_memory(err);
    const cbl_status status = cbl_tile_alloc(&self->mask_piece, &self->base.pool,
                                             (cbl_window){.rows = 1, .cols = MASK_PIECE_PIXELS}, 1, err);
    if (status) {
        cbl_source_free(&self->base);
        return status;
    }
    cbl_cube_info *info = &self->base.info;
    *info = (*cube)->info;
    if (!info->has_nodata) info->nodata = NAN;
    info->has_nodata = true;
    self->base.read = read_masked;
    self->base.close = close_masked;
    self->cube = *cube;
    self->mask = mask;
    *cube = &self->base;
    return CBL_OK;
}
