/* A single PNG: a map, or a picture. It can only be decoded from the start, and so is unpacked on opening. */
#include "io/formats/png.h"

#include <string.h>

#include "base/numbers.h"
#include "io/gdal/scope.h"
#include "io/signatures.h"
#include "io/storage/array_store.h"

/* Leaves out the alpha channel, unless the reader has it. Otherwise, equal red, green and blue make one band.
 */
static cbl_status unpack(cbl_store_reader *self, GDALDatasetH png, cbl_job *job, cbl_error *err)
{
    enum { STRIP_PIXELS = 1 << 17 };
    cbl_source *source = &self->reader.source;
    cbl_cube_info *info = &source->info;
    cbl_store_reader_init(self);
    CBL_TRY(cbl_store_reserve(&self->store, job, &source->pool, err));
    int rows = CBL_MIN(info->rows, CBL_MAX(STRIP_PIXELS / info->cols, 1));
    char *red =
        cbl_pool_alloc(&source->pool, (size_t)rows * info->cols * info->bands, self->store.sample_size);
    if (!red) return cbl_out_of_memory(err);
    bool is_grey = !self->reader.has_alpha;
    CPLErrorReset();
    for (cbl_window strip = {0}; CPLGetLastErrorType() < CE_Failure &&
                                 cbl_window_next(&strip, cbl_whole_window(info), rows, info->cols);) {
        cbl_gdal_transfer(png, GF_Read, strip, info->bands, red, 0);
        size_t plane = cbl_window_pixels(strip) * self->store.sample_size;
        is_grey = is_grey && !memcmp(red, red + plane, (info->bands - 1) * plane);
        CBL_TRY(cbl_store_write(&self->store, cbl_box_of_window(strip, info->bands, CBL_BY_BAND), red, err));
    }
    if (is_grey) info->bands = 1;
    return CBL_OK;
}

/* GDAL decodes an interlaced PNG in parts of up to 100 MB. */
static cbl_status allow_for_interlacing(cbl_store_reader *self, GDALDatasetH png, const cbl_request *request,
                                        cbl_error *err)
{
    enum { INTERLACE_BYTE = 28 };
    cbl_source *source = &self->reader.source;
    FILE *file = fopen(request->path, "rbe");
    bool is_interlaced = file && !fseek(file, INTERLACE_BYTE, SEEK_SET) && fgetc(file) == 1;
    if (file) fclose(file);
    double bytes = (double)source->info.rows * source->info.cols * GDALGetRasterCount(png) *
                   self->reader.staging.type.size;
    return is_interlaced ? cbl_require_memory(request->job, 1.5 * CBL_MIN(bytes, 1e8),
                                              "decoding an interlaced PNG", err)
                         : CBL_OK;
}

static cbl_status decode(cbl_store_reader *self, const cbl_request *request, GDALDatasetH png, cbl_error *err)
{
    cbl_reader *reader = &self->reader;
    cbl_cube_info *info = &reader->source.info;
    GDALRasterBandH first = GDALGetRasterBand(png, 1);
    int channels = GDALGetRasterCount(png) >= 3 ? 3 : 1;
    reader->has_alpha = request->is_guide && GDALGetRasterCount(png) > channels;
    channels += reader->has_alpha;
    CBL_TRY(cbl_set_size(info, GDALGetRasterYSize(png), GDALGetRasterXSize(png), channels, err));
    reader->staging.type =
        (cbl_sample_type){'u', GDALGetDataTypeSizeBytes(GDALGetRasterDataType(first)), false};
    reader->staging.order = CBL_BY_BAND;
    if (!strcmp(GDALGetDriverShortName(GDALGetDatasetDriver(png)), "PNG"))
        CBL_TRY(allow_for_interlacing(self, png, request, err));
    CBL_TRY(unpack(self, png, request->job, err));
    if (info->bands == 3 && request->want == CBL_WANT_MAP)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "it is a colour picture, not a map of class ids; save it with a palette (indexed "
                        "colour), or with the ids as grey levels");
    cbl_gdal_get_position(&reader->source, png);
    if (info->bands == 1 && request->want != CBL_WANT_CUBE) cbl_gdal_get_classes(reader, png);
    if (request->want != CBL_WANT_CUBE && !request->is_guide) return CBL_OK;

    GDALColorTableH palette = GDALGetRasterColorTable(first);
    for (int i = 0; palette && i < GDALGetColorEntryCount(palette); i++) {
        const GDALColorEntry *entry = GDALGetColorEntry(palette, i);
        if (entry->c1 != i || entry->c2 != i || entry->c3 != i)
            return cbl_fail(err, CBL_ERR_INPUT, "it holds palette indices, like a map, and not measurements");
    }
    return CBL_OK;
}

cbl_status cbl_unpack_picture(cbl_reader *reader, const cbl_request *request, const char *driver,
                              cbl_error *err)
{
    GDALDatasetH png;
    CBL_TRY(cbl_gdal_open(&png, request->path, driver, &reader->source.pool, err));
    cbl_gdal_scope scope;
    cbl_gdal_enter(&scope, false);
    cbl_status status = decode((cbl_store_reader *)reader, request, png, err);
    GDALClose(png);
    return cbl_gdal_leave(&scope, status, err);
}

static cbl_status open_png(cbl_reader *reader, const cbl_request *request, cbl_error *err)
{
    return cbl_unpack_picture(reader, request, "PNG", err);
}

/* GDAL makes a PNG only as a copy of another dataset. To keep memory small, that one is a GeoTIFF in the
 * temporary file, which stays readable once it is unlinked to make way for the PNG. */
static cbl_status finish_png(cbl_writer *writer, cbl_error *err)
{
    cbl_gdal_writer *self = (cbl_gdal_writer *)writer;
    char *options[] = {"WRITE_METADATA_AS_TEXT=YES", NULL};
    cbl_gdal_scope scope;
    cbl_gdal_enter(&scope, true);
    GDALFlushCache(self->dataset);
    remove(self->temporary);
    GDALDatasetH png = GDALCreateCopy(GDALGetDriverByName("PNG"), self->temporary, self->dataset, false,
                                      options, NULL, NULL);
    if (png)
        GDALClose(png);
    else
        CPLError(CE_Failure, CPLE_FileIO, "GDAL cannot encode it");
    return cbl_gdal_leave_writing(&scope, writer, err);
}

static cbl_status create_png(cbl_writer *writer, cbl_error *err)
{
    enum { MAX_PIXELS_A_SIDE = 1000000 }; /* libpng's limit */
    if (writer->content == CBL_CUBE)
        return cbl_fail(err, CBL_ERR_USAGE,
                        "%s: a PNG cannot hold a cube; use .tif, .hdr, .npy or .mat, or make a picture with "
                        "preview",
                        writer->path);
    if (writer->info.rows > MAX_PIXELS_A_SIDE || writer->info.cols > MAX_PIXELS_A_SIDE)
        return cbl_write_failed(writer, "a PNG has at most a million pixels a side", err);
    cbl_gdal_writer *self = (cbl_gdal_writer *)writer;
    CBL_TRY(cbl_gdal_create(self, NULL, err));
    writer->finish = finish_png;
    if (writer->content != CBL_MAP) return CBL_OK;

    cbl_gdal_scope scope;
    cbl_gdal_enter(&scope, true);
    cbl_gdal_set_classes(self->dataset, self->dataset, &writer->classes);
    if (writer->staging.type.size > 1) {
        GDALSetRasterColorTable(GDALGetRasterBand(self->dataset, 1), NULL);
        cbl_notice(writer->job, "%s: a palette has no ids above 255, so the map is 16-bit grey",
                   writer->path);
    }
    return cbl_gdal_leave_writing(&scope, writer, err);
}

const cbl_format cbl_format_png = {
    .name = "a PNG file",
    .extensions = {".png"},
    .recognises = cbl_recognises_png,
    .reader_size = sizeof(cbl_store_reader),
    .open = open_png,
    .keeps = CBL_KEEPS_NAMES,
    .writer_size = sizeof(cbl_gdal_writer),
    .create = create_png,
};
