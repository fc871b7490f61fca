/* Reads GeoTIFF through GDAL. Each band carries the metadata items wavelength, wavelength_units, fwhm and
 * bbl. */
#include <cpl_string.h>
#include <math.h>
#include <string.h>

#include "io/formats/geotiff/large_tiles.h"
#include "io/formats/geotiff/mask.h"
#include "io/formats/geotiff/pages.h"
#include "io/formats/geotiff/write.h"
#include "io/gdal/block_cache.h"
#include "io/gdal/metadata.h"
#include "io/gdal/writer.h"
#include "io/signatures.h"
#include "io/text/text.h"
#include "io/text/wavelengths.h"

typedef struct {
    cbl_store_reader base; /* the store is for pages, and for large tiles */
    GDALDatasetH dataset;
    cbl_tiff_checksums checksums;
    cbl_tiff_mask mask;
    size_t ram;
} geotiff_reader;

static cbl_status fetch(cbl_reader *reader, cbl_window window, void *samples, cbl_error *err)
{
    geotiff_reader *self = (geotiff_reader *)reader;
    cbl_gdal_scope scope;
    cbl_gdal_enter(&scope, false);
    cbl_gdal_transfer(self->dataset, GF_Read, window, reader->source.info.bands, samples, self->ram);
    cbl_tiff_checksums_verify(&self->checksums, window);
    return cbl_gdal_leave(&scope, CBL_OK, err);
}

static cbl_status apply_mask(cbl_reader *reader, cbl_tile *tile, cbl_window window, cbl_error *err)
{
    return cbl_tiff_mask_apply(&((geotiff_reader *)reader)->mask, tile, window, err);
}

static void close_tiff(cbl_source *source)
{
    geotiff_reader *self = (geotiff_reader *)source;
    cbl_tiff_checksums_close(&self->checksums);
    cbl_gdal_close(self->mask.owner);
    cbl_gdal_close(self->dataset);
}

static cbl_status get_layout(cbl_reader *reader, GDALDatasetH dataset, cbl_error *err)
{
    CBL_TRY(cbl_set_size(&reader->source.info, GDALGetRasterYSize(dataset), GDALGetRasterXSize(dataset),
                         GDALGetRasterCount(dataset) - !!cbl_tiff_alpha(dataset), err));
    GDALRasterBandH band = GDALGetRasterBand(dataset, 1);
    GDALDataType type = GDALGetRasterDataType(band);
    if (GDALDataTypeIsComplex(type))
        return cbl_fail(err, CBL_ERR_INPUT, "it holds complex numbers, not real ones");
    const char *pixel_type = GDALGetMetadataItem(band, "PIXELTYPE", "IMAGE_STRUCTURE");
    bool is_signed = GDALDataTypeIsSigned(type) || (pixel_type && EQUAL(pixel_type, "SIGNEDBYTE"));
    reader->staging.type.kind = (char)(GDALDataTypeIsFloating(type) ? 'f' : is_signed ? 'i' : 'u');
    reader->staging.type.size = GDALGetDataTypeSizeBytes(type);
    return CBL_OK;
}

/* NULL unless every band has a number under `key`; or, for a NULL key, a wavelength in its description. */
static const double *band_numbers(cbl_source *source, GDALDatasetH dataset, const char *key,
                                  const char *domain)
{
    double *values = CBL_NEW(&source->pool, double, source->info.bands);
    if (!values) return NULL;
    for (int b = 0; b < source->info.bands; b++) {
        GDALRasterBandH band = GDALGetRasterBand(dataset, b + 1);
        const char *text = key ? GDALGetMetadataItem(band, key, domain) : GDALGetDescription(band);
        if (!text) return NULL;
        if (!key) values[b] = cbl_wavelength_in_name(text);
        if (key ? !cbl_parse_real(text, &values[b]) : values[b] == 0) return NULL;
    }
    return values;
}

static void get_wavelengths(cbl_reader *reader, GDALDatasetH dataset)
{
    cbl_source *source = &reader->source;
    cbl_cube_info *info = &source->info;
    if ((info->wavelengths = band_numbers(source, dataset, "wavelength", NULL))) {
        info->fwhm = band_numbers(source, dataset, "fwhm", NULL);
        const char *units = GDALGetMetadataItem(GDALGetRasterBand(dataset, 1), "wavelength_units", NULL);
        if (!units) units = GDALGetMetadataItem(dataset, "wavelength_units", NULL);
        if (units) reader->wavelength_units = cbl_pool_printf(&source->pool, "%s", units);
    } else if ((info->wavelengths = band_numbers(source, dataset, "CENTRAL_WAVELENGTH_UM", "IMAGERY"))) {
        info->fwhm = band_numbers(source, dataset, "FWHM_UM", "IMAGERY");
        reader->wavelength_units = "um";
    } else {
        info->wavelengths = band_numbers(source, dataset, NULL, NULL);
    }
}

static cbl_status describe(cbl_reader *reader, GDALDatasetH dataset, cbl_error *err)
{
    cbl_source *source = &reader->source;
    cbl_cube_info *info = &source->info;
    CBL_TRY(get_layout(reader, dataset, err));
    double *gains = CBL_NEW(&source->pool, double, info->bands),
           *offsets = CBL_NEW(&source->pool, double, info->bands);
    if (!gains || !offsets) return cbl_out_of_memory(err);
    for (int b = 0; b < info->bands; b++) {
        gains[b] = GDALGetRasterScale(GDALGetRasterBand(dataset, b + 1), NULL);
        offsets[b] = GDALGetRasterOffset(GDALGetRasterBand(dataset, b + 1), NULL);
    }
    reader->gains = gains;
    reader->offsets = offsets;
    int has_nodata = false;
    info->nodata = GDALGetRasterNoDataValue(GDALGetRasterBand(dataset, 1), &has_nodata);
    info->has_nodata = has_nodata;

    get_wavelengths(reader, dataset);
    cbl_gdal_get_position(source, dataset);
    if (info->bands == 1) cbl_gdal_get_classes(reader, dataset);
    return cbl_reader_set_good_bands(reader, band_numbers(source, dataset, "bbl", NULL), err);
}

static cbl_status open_page(geotiff_reader *self, const cbl_request *request, int page, cbl_error *err)
{
    cbl_reader *reader = &self->base.reader;
    cbl_pool *pool = &reader->source.pool;
    cbl_cube_info *info = &reader->source.info;
    if (request->axes_given)
        cbl_notice(request->job, "%s states its own axes, so --axes does not apply to it",
                   reader->source.name);
    cbl_gdal_scope scope;
    cbl_gdal_enter(&scope, false);
    CBL_TRY(cbl_gdal_leave(&scope, describe(reader, self->dataset, err), err));
    reader->has_alpha =
        request->is_guide && info->bands > 1 &&
        GDALGetRasterColorInterpretation(GDALGetRasterBand(self->dataset, info->bands)) == GCI_AlphaBand;
    self->mask.band = cbl_tiff_alpha(self->dataset);
    if (!self->mask.band && !page)
        CBL_TRY(cbl_tiff_find_internal_mask(&self->mask, request->path, pool, err));
    if (self->mask.band) {
        reader->apply_mask = apply_mask;
        if (!info->has_nodata) info->nodata = NAN;
        info->has_nodata = true;
    }
    CBL_TRY(cbl_tiff_checksums_open(&self->checksums, self->dataset, request->path, page, pool, err));
    if (cbl_tiff_tiles_are_large(reader, self->dataset, request->job)) {
        CBL_TRY(cbl_tiff_store_tiles(&self->base, self->dataset, &self->checksums, request->job, err));
    } else {
        CBL_TRY(cbl_gdal_plan_blocks(&reader->staging, self->dataset, request->job, pool, err));
        reader->fetch = fetch;
    }
    self->ram = request->job->ram;

    /* A truncated file opens, but its last pixel cannot be read. */
    void *last = cbl_pool_alloc(pool, info->bands, reader->staging.type.size);
    return last
               ? reader->fetch(
                     reader, (cbl_window){.row = info->rows - 1, .col = info->cols - 1, .rows = 1, .cols = 1},
                     last, err)
               : cbl_out_of_memory(err);
}

static cbl_status open_tiff(cbl_reader *reader, const cbl_request *request, cbl_error *err)
{
    geotiff_reader *self = (geotiff_reader *)reader;
    int page = 0;
    if (request->variable && !(cbl_parse_whole_numbers(request->variable, &page, 1) && page))
        return cbl_fail(err, CBL_ERR_INPUT,
                        "a TIFF has only pages to pick from, which count from 1; leave out ':%s'",
                        request->variable);
    reader->source.close = close_tiff;
    CBL_TRY(cbl_tiff_open_page(&self->dataset, request->path, page, &reader->source.pool, err));
    if (!page) CBL_TRY(cbl_tiff_stack_pages(&self->base, self->dataset, request, err));
    return reader->fetch ? CBL_OK : open_page(self, request, page, err);
}

const cbl_format cbl_format_geotiff = {
    .name = "a TIFF file",
    .extensions = {".tif", ".tiff"},
    .has_variables = true,
    .has_bare_arrays = true,
    .recognises = cbl_recognises_tiff,
    .reader_size = sizeof(geotiff_reader),
    .open = open_tiff,
    .keeps = CBL_KEEPS_BANDS | CBL_KEEPS_POSITION | CBL_KEEPS_NAMES,
    .takes_creation_options = true,
    .writer_size = sizeof(cbl_gdal_writer),
    .create = cbl_geotiff_create,
};
