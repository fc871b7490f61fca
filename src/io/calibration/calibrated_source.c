#include "io/calibration/calibrated_source.h"

#include <math.h>

#include "base/numbers.h"
#include "io/calibration/flat_field.h"
#include "io/visit.h"

enum { MASK_PIECE_PIXELS = 1 << 16, WATCHED_PIXELS = 128 };

typedef struct {
    cbl_source base;
    cbl_source *file, *mask;
    cbl_calibration calibration; /* of no bands where there are no frames */
    cbl_tile mask_piece, watched;
} corrected;

static bool is_kept(float mask_value)
{
    return mask_value != 0 && !isnan(mask_value);
}

static cbl_status apply_mask(corrected *self, cbl_tile *tile, cbl_error *err)
{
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

static cbl_status read_corrected(cbl_source *source, cbl_tile *tile, cbl_error *err)
{
    corrected *self = (corrected *)source;
    CBL_TRY(self->file->read(self->file, tile, err));
    if (self->calibration.bands) cbl_calibration_apply(&self->calibration, tile);
    return self->mask ? apply_mask(self, tile, err) : CBL_OK;
}

static void close_corrected(cbl_source *source)
{
    cbl_source_free(((corrected *)source)->file);
    cbl_source_free(((corrected *)source)->mask);
}

static bool look_for_kept(void *context, const cbl_tile *tile)
{
    bool *found = context;
    for (size_t p = 0; p < cbl_window_pixels(tile->window); p++) *found = *found || is_kept(tile->values[p]);
    return !*found;
}

static cbl_status prepare_mask(corrected *self, const cbl_job *job, cbl_error *err)
{
    const cbl_cube_info *own = &self->mask->info, *info = &self->file->info;
    const char *name = self->mask->name;
    if (own->rows != info->rows || own->cols != info->cols)
        return cbl_fail(
            err, CBL_ERR_INPUT,
            "the mask %s has %d rows and %d columns, but %s has %d and %d; give one on the same grid", name,
            own->rows, own->cols, self->file->name, info->rows, info->cols);
    if (cbl_grids_apart(info, own) > CBL_SAME_GROUND)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "the mask %s and %s cover different ground; give a mask on the same grid", name,
                        self->file->name);
    bool keeps_any = false;
    CBL_TRY(cbl_survey_values(self->mask, job, look_for_kept, &keeps_any, err));
    if (!keeps_any)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "the mask %s leaves no pixel; it must be neither 0 nor no-data on those to keep",
                        name);
    return cbl_tile_alloc(&self->mask_piece, &self->base.pool, (cbl_window){0, 0, 1, MASK_PIECE_PIXELS}, 1,
                          err);
}

static cbl_status prepare(corrected *self, cbl_reader *file, cbl_corrections corrections, const cbl_job *job,
                          cbl_error *err)
{
    cbl_cube_info *info = &self->base.info;
    const bool calibrates = corrections.dark || corrections.white;
    *info = file->source.info;
    if (calibrates || !info->has_nodata) info->nodata = NAN;
    info->has_nodata = true;
    if (self->mask) CBL_TRY(prepare_mask(self, job, err));
    if (!calibrates) return CBL_OK;
    CBL_TRY(cbl_calibration_fit(&self->calibration, &self->base.pool, file, corrections.dark,
                                corrections.white, job, err));
    info->bad_bands = self->calibration.bad_bands;
    return CBL_OK;
}

cbl_status cbl_correct(cbl_source **source, cbl_reader *file, cbl_corrections corrections, const cbl_job *job,
                       cbl_error *err)
{
    corrected *self = cbl_source_new(sizeof *self, file->source.name);
    if (!self) return cbl_out_of_memory(err);
    self->base.read = read_corrected;
    self->file = &file->source;
    self->mask = corrections.mask;
    cbl_status status = prepare(self, file, corrections, job, err);
    if (status) {
        cbl_source_free(&self->base);
        return status;
    }
    self->base.close = close_corrected;
    *source = &self->base;
    return CBL_OK;
}

cbl_status cbl_watch_saturation(cbl_source *source, cbl_window window, cbl_error *err)
{
    corrected *self = (corrected *)source;
    if (source->read != read_corrected || !self->calibration.bands) return CBL_OK;
    cbl_tile *piece = &self->watched;
    if (!piece->values)
        CBL_TRY(cbl_tile_alloc(piece, &source->pool, (cbl_window){0, 0, 1, WATCHED_PIXELS},
                               source->info.bands, err));
    for (piece->window = (cbl_window){0}; cbl_window_next(&piece->window, window, 1, WATCHED_PIXELS);) {
        CBL_TRY(self->file->read(self->file, piece, err));
        cbl_add_peaks(self->calibration.peaks, piece);
    }
    cbl_set_ceilings(self->calibration.ceilings, self->calibration.peaks, (cbl_reader *)self->file);
    return CBL_OK;
}
