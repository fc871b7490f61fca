/* netCDF as GDAL and QGIS write it, with a variable for each band: Band1, Band2 and so on. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "io/containers/container.h"

enum { PIECE_SAMPLES = 1 << 18 };

static const cbl_item *find_band(const cbl_container *self, int index)
{
    const cbl_item *band = cbl_find_array(self, "Band%d", index + 1);
    return band && band->rank == 2 ? band : NULL;
}

static bool recognises_bands(const cbl_container *self)
{
    return find_band(self, 0) && find_band(self, 1);
}

/* NULL unless every band has the attribute, or there is a default. */
static const double *band_numbers(cbl_container *self, const char *name, double otherwise)
{
    int bands = self->base.reader.source.info.bands;
    double *values = CBL_NEW(cbl_container_pool(self), double, bands);
    if (!values) return NULL;
    for (int b = 0; b < bands; b++)
        if (isnan(values[b] = cbl_attribute_number(self, find_band(self, b)->path, name, otherwise)))
            return NULL;
    return values;
}

static cbl_status copy_band(cbl_container *self, int index, cbl_pool *scratch, cbl_error *err)
{
    const cbl_item *band = find_band(self, index), *first = find_band(self, 0);
    if (!band || !first || memcmp(band->dims, first->dims, sizeof band->dims) != 0 ||
        band->type.kind != first->type.kind || band->type.size != first->type.size ||
        band->type.swapped != first->type.swapped)
        return cbl_fail(err, CBL_ERR_INPUT, "Band%d differs from Band1 in size or type", index + 1);
    cbl_store from = {.row_axis = 1};
    CBL_TRY(cbl_attach_array(self, band, &from, scratch, err));
    size_t cols = CBL_MIN(band->dims[2], PIECE_SAMPLES), unit[3] = {1, PIECE_SAMPLES / cols, cols};
    void *samples = cbl_pool_alloc(scratch, PIECE_SAMPLES, from.sample_size);
    if (!samples) return cbl_out_of_memory(err);
    for (cbl_box box = {0}; cbl_box_next(&box, cbl_store_whole(&from), unit);) {
        cbl_box place = box;
        place.start[0] = index;
        CBL_TRY(cbl_store_read(&from, box, samples, err));
        CBL_TRY(cbl_store_write(&self->base.store, place, samples, err));
    }
    return CBL_OK;
}

static cbl_status open_bands(cbl_container *self, const cbl_request *request, cbl_error *err)
{
    cbl_reader *reader = &self->base.reader;
    cbl_cube_info *info = &reader->source.info;
    cbl_store *store = &self->base.store;
    if (request->variable || request->want == CBL_WANT_MAP) return cbl_open_chosen(self, request, err);
    CBL_TRY(cbl_open_array(self, find_band(self, 0),
                           &(cbl_request){.job = request->job, .want = CBL_WANT_MAP}, err));
    int bands = 0;
    while (find_band(self, bands)) bands++;
    CBL_TRY(cbl_set_size(info, info->rows, info->cols, bands, err));
    *store = (cbl_store){.dims = {bands, store->dims[1], store->dims[2]},
                         .sample_size = store->sample_size,
                         .row_axis = store->row_axis};
    CBL_TRY(cbl_store_reserve(store, self->job, &reader->source.pool, err));
    for (int b = 0; b < bands; b++) {
        cbl_pool scratch = {0};
        cbl_status status = copy_band(self, b, &scratch, err);
        cbl_pool_free(&scratch);
        if (status) return status;
    }
    reader->gains = band_numbers(self, "scale_factor", 1);
    reader->offsets = band_numbers(self, "add_offset", 0);
    info->wavelengths = band_numbers(self, "wavelength", NAN);
    info->fwhm = band_numbers(self, "fwhm", NAN);
    reader->wavelength_units = cbl_item_text(cbl_find_attribute(self, "Band1", "wavelength_units"));
    return cbl_reader_set_good_bands(reader, band_numbers(self, "bbl", NAN), err);
}

const cbl_sensor_product cbl_product_gdal_netcdf = {recognises_bands, open_bands};
