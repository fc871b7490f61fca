#include "io/storage/band_stack.h"

#include <math.h>

#include "base/numbers.h"

enum { PIECE_SAMPLES = 1 << 18 };

typedef struct {
    cbl_store_reader *cube;
    cbl_job *job;
    int count;
    double *wavelengths, *fwhm, *gains, *offsets, *good;
} stack;

static cbl_status start_cube(const stack *s, const cbl_reader *first, cbl_error *err)
{
    cbl_reader *reader = &s->cube->reader;
    cbl_cube_info *info = &reader->source.info;
    const cbl_cube_info *found = &first->source.info;
    CBL_TRY(cbl_set_size(info, found->rows, found->cols, s->count, err));
    cbl_copy_position(info, found, &reader->source.pool);
    info->has_nodata = found->has_nodata;
    info->nodata = found->nodata;
    if (first->wavelength_units)
        reader->wavelength_units = cbl_pool_printf(&reader->source.pool, "%s", first->wavelength_units);
    reader->staging.type = first->staging.type;
    reader->staging.order = CBL_BY_BAND;
    cbl_store_reader_init(s->cube);
    return cbl_store_reserve(&s->cube->store, s->job, &reader->source.pool, err);
}

static cbl_status check_alike(const cbl_reader *cube, const cbl_reader *band, cbl_error *err)
{
    const cbl_cube_info *info = &cube->source.info, *found = &band->source.info;
    cbl_sample_type type = band->staging.type;
    if (found->bands != 1)
        return cbl_fail(err, CBL_ERR_INPUT, "it is a colour picture or a cube, not a band");
    if (found->rows != info->rows || found->cols != info->cols || type.size != cube->staging.type.size)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "it has %d x %d pixels of %d bits, but the first band has %d x %d of %d", found->rows,
                        found->cols, 8 * type.size, info->rows, info->cols, 8 * cube->staging.type.size);
    bool same_nodata =
        !found->has_nodata || isnan(found->nodata) || (info->has_nodata && found->nodata == info->nodata);
    if (type.kind != cube->staging.type.kind || !same_nodata)
        return cbl_fail(err, CBL_ERR_INPUT, "its number type or no-data value is not that of the first band");
    if (cbl_grids_apart(info, found) > CBL_SAME_GROUND)
        return cbl_fail(err, CBL_ERR_INPUT, "it lies elsewhere on the map than the first band");
    return CBL_OK;
}

static cbl_status add_band(stack *s, int index, cbl_reader *band, cbl_error *err)
{
    if (index == 0) CBL_TRY(start_cube(s, band, err));
    CBL_TRY(check_alike(&s->cube->reader, band, err));
    const cbl_cube_info *info = &band->source.info;
    if (!info->wavelengths) s->wavelengths = NULL;
    if (!info->fwhm) s->fwhm = NULL;
    if (s->wavelengths) s->wavelengths[index] = *info->wavelengths;
    if (s->fwhm) s->fwhm[index] = *info->fwhm;
    s->gains[index] = band->gains ? *band->gains : 1;
    s->offsets[index] = band->offsets ? *band->offsets : 0;
    s->good[index] = !cbl_band_is_bad(info, 0);

    int rows = CBL_MIN(info->rows, CBL_MAX(PIECE_SAMPLES / info->cols, 1));
    void *samples = cbl_pool_alloc(&band->source.pool, (size_t)rows * info->cols, band->staging.type.size);
    if (!samples) return cbl_out_of_memory(err);
    for (cbl_window strip = {0}; cbl_window_next(&strip, cbl_whole_window(info), rows, info->cols);) {
        cbl_box box = cbl_box_of_window(strip, 1, CBL_BY_BAND);
        box.start[0] = index;
        CBL_TRY(band->fetch(band, strip, samples, err));
        CBL_TRY(cbl_store_write(&s->cube->store, box, samples, err));
    }
    return CBL_OK;
}

static cbl_status open_band(cbl_reader **band, const cbl_band_file *file, cbl_job *job, cbl_error *err)
{
    const cbl_request request = {
        .job = job, .path = file->path, .variable = file->variable, .want = CBL_WANT_CUBE};
    const cbl_format *format;
    CBL_TRY(cbl_note_input(job, file->path, err));
    CBL_TRY(cbl_format_of_file(&format, file->path, err));
    return cbl_reader_open(band, format, &request, file->name, err);
}

cbl_status cbl_stack_bands(cbl_store_reader *self, const cbl_band_file *files, int count, cbl_job *job,
                           cbl_error *err)
{
    cbl_reader *reader = &self->reader;
    cbl_pool *pool = &reader->source.pool;
    stack s = {.cube = self, .job = job, .count = count};
    double **lists[] = {&s.wavelengths, &s.fwhm, &s.gains, &s.offsets, &s.good};
    for (int i = 0; i < CBL_COUNT(lists); i++)
        if (!(*lists[i] = CBL_NEW(pool, double, count))) return cbl_out_of_memory(err);
    for (int b = 0; b < count; b++) {
        cbl_reader *band = NULL;
        cbl_status status = open_band(&band, &files[b], job, err);
        if (!status) status = add_band(&s, b, band, err);
        cbl_source_free((cbl_source *)band);
        if (status) return cbl_context(err, status, "%s", files[b].name);
    }
    if (s.wavelengths) reader->source.info.wavelengths = s.wavelengths;
    reader->source.info.fwhm = s.fwhm;
    reader->gains = s.gains;
    reader->offsets = s.offsets;
    return pool->failed ? cbl_out_of_memory(err) : cbl_reader_set_good_bands(reader, s.good, err);
}
