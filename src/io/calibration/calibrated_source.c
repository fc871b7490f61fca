#include "io/calibration/calibrated_source.h"

#include <math.h>

#include "io/calibration/flat_field.h"

enum { RAW_PIECE_PIXELS = 128 };

typedef struct {
    cbl_source base;
    cbl_reader *cube;
    cbl_calibration calibration;
    cbl_tile raw_piece; /* the buffer of cbl_update_saturation, allocated on first use */
} calibrated_source;

static cbl_status read_calibrated(cbl_source *source, cbl_tile *tile, cbl_error *err)
{
    calibrated_source *self = (calibrated_source *)source;
    CBL_TRY(self->cube->source.read(&self->cube->source, tile, err));
    cbl_calibration_apply(&self->calibration, tile);
    return CBL_OK;
}

static void close_calibrated(cbl_source *source)
{
    cbl_source_free(&((calibrated_source *)source)->cube->source);
}

cbl_status cbl_calibrate(cbl_source **source, cbl_reader *cube, cbl_reader *dark, cbl_reader *white,
                         const cbl_job *job, cbl_error *err)
{
    calibrated_source *self = cbl_source_new(sizeof *self, cube->source.name);
    if (!self) return cbl_out_of_memory(err);
    const cbl_status status =
        cbl_calibration_fit(&self->calibration, &self->base.pool, cube, dark, white, job, err);
    if (status) {
        cbl_source_free(&self->base);
        return status;
    }
    cbl_cube_info *info = &self->base.info;
    *info = cube->source.info;
    info->has_nodata = true;
    info->nodata = NAN;
    info->bad_bands = self->calibration.bad_bands;
    self->base.read = read_calibrated;
    self->base.close = close_calibrated;
    self->cube = cube;
    *source = &self->base;
    return CBL_OK;
}

cbl_status cbl_update_saturation(cbl_source *source, cbl_window window, cbl_error *err)
{
    if (source->read != read_calibrated) return CBL_OK;
    calibrated_source *self = (calibrated_source *)source;
    cbl_source *raw = &self->cube->source;
    cbl_tile *piece = &self->raw_piece;
    if (!piece->values)
        CBL_TRY(cbl_tile_alloc(piece, &source->pool, (cbl_window){.rows = 1, .cols = RAW_PIECE_PIXELS},
                               source->info.bands, err));
    for (piece->window = (cbl_window){0}; cbl_window_next(&piece->window, window, 1, RAW_PIECE_PIXELS);) {
        CBL_TRY(raw->read(raw, piece, err));
        cbl_update_band_maxima(self->calibration.maxima, piece);
    }
    cbl_set_saturation_levels(self->calibration.saturation_levels, self->calibration.maxima, self->cube);
    return CBL_OK;
}
