#include "io/missing/painted_mask.h"

#include "base/output.h"
#include "io/labels/painted_image.h"
#include "io/paths.h"
#include "labels/paint.h"

typedef struct {
    cbl_source base;
    cbl_picture *picture;
    cbl_paint_census census;
    cbl_source *paints;
} painted_mask;

static cbl_status read_mask(cbl_source *source, cbl_tile *tile, cbl_error *err)
{
    cbl_source *paints = ((painted_mask *)source)->paints;
    return paints->read(paints, tile, err);
}

static void close_mask(cbl_source *source)
{
    painted_mask *self = (painted_mask *)source;
    cbl_source_free(self->paints);
    cbl_paint_census_free(&self->census);
    cbl_source_free((cbl_source *)self->picture);
}

static bool numbers_say_the_same(const cbl_picture *picture, const cbl_paint_census *census)
{
    if (!picture->may_hold_ids || (picture->has_alpha && census->transparent)) return false;
    if (!picture->has_palette) return census->is_grey;
    return picture->zero_is_background || (cbl_paint_background(census) < 0 && !census->transparent);
}

/* Leaves `paints` NULL where the file is to be read as a map. */
static cbl_status view_paints(painted_mask *self, cbl_job *job, const char *path, cbl_error *err)
{
    const cbl_paint_census *census = &self->census;
    CBL_TRY(cbl_open_picture(&self->picture, job, path, err));
    if (!self->picture) return CBL_OK;
    CBL_TRY(cbl_take_paint_census(&self->census, job, &self->picture->source, err));
    if (numbers_say_the_same(self->picture, census)) return CBL_OK;
    if (census->is_photograph)
        return cbl_fail(err, CBL_ERR_INPUT, "%s is like a photograph; paint what to keep in white, on black",
                        path);

    int background = cbl_paint_background(census);
    if (census->count == 1 && background == cbl_paint_like(census, CBL_WHITE)) background = -1;
    int *kept = CBL_NEW(&self->base.pool, int, census->count);
    if (!kept) return cbl_out_of_memory(err);
    for (int p = 0; p < census->count; p++) kept[p] = p != background;
    self->base.info = self->picture->source.info;
    return cbl_view_paints(&self->paints, &self->picture->source, census, kept, err);
}

cbl_status cbl_open_painted_mask(cbl_source **mask, cbl_job *job, const char *path, cbl_error *err)
{
    *mask = NULL;
    if (cbl_file_size(path) <= 0) return CBL_OK;
    CBL_TRY(cbl_note_input(job, path, err));
    painted_mask *self = cbl_source_new(sizeof *self, path);
    if (!self) return cbl_out_of_memory(err);
    self->base.read = read_mask;
    self->base.close = close_mask;
    const cbl_status status = view_paints(self, job, path, err);
    if (self->paints)
        *mask = &self->base;
    else
        cbl_source_free(&self->base);
    return status;
}
