/* EnMAP's products: NAME-METADATA.XML, and beside it NAME-SPECTRAL_IMAGE as GeoTIFF or ENVI. Only the XML has
 * the bands' wavelengths, widths, gains and offsets. Level 1B has two images, _VNIR with the first bands and
 * _SWIR with the last, which are not co-registered. Source: the readers of EnMAP-Box. */
#include <cpl_minixml.h>
#include <string.h>
#include <strings.h>

#include "base/numbers.h"
#include "io/format.h"
#include "io/gdal/scope.h"
#include "io/products/enmap/find_files.h"
#include "io/text/text.h"

typedef struct {
    cbl_reader reader;
    cbl_reader *image;
} enmap_reader;

static bool is_band(const CPLXMLNode *node)
{
    return node->eType == CXT_Element && !strcmp(node->pszValue, "bandID");
}

static cbl_status get_bands(cbl_reader *reader, CPLXMLNode *document, const char *image, cbl_error *err)
{
    static const char *const keys[] = {"wavelengthCenterOfBand", "FWHMOfBand", "GainOfBand", "OffsetOfBand"};
    cbl_cube_info *info = &reader->source.info;
    const CPLXMLNode *list = CPLSearchXMLNode(document, "=bandCharacterisation");
    int count = 0;
    for (const CPLXMLNode *node = list ? list->psChild : NULL; node; node = node->psNext)
        count += is_band(node);
    const char *ending = cbl_extension(image) - strlen("VNIR");
    bool is_swir = !strncasecmp(ending, "SWIR", 4), is_part = is_swir || !strncasecmp(ending, "VNIR", 4);
    if (is_part ? count < info->bands : count != info->bands)
        return cbl_fail(err, CBL_ERR_INPUT, "it describes %d bands, but %s has %d", count,
                        cbl_base_name(image), info->bands);

    const double **lists[] = {&info->wavelengths, &info->fwhm, &reader->gains, &reader->offsets};
    for (int k = 0; k < CBL_COUNT(keys); k++) {
        double *values = CBL_NEW(&reader->source.pool, double, count);
        if (!values) return cbl_out_of_memory(err);
        int b = 0;
        for (const CPLXMLNode *node = list ? list->psChild : NULL; node; node = node->psNext)
            if (is_band(node) && !cbl_parse_real(CPLGetXMLValue(node, keys[k], ""), &values[b++]))
                return cbl_fail(err, CBL_ERR_INPUT, "band %d has no number under %s", b, keys[k]);
        *lists[k] = values + (is_swir ? count - info->bands : 0);
    }
    reader->wavelength_units = "nm";
    return CBL_OK;
}

static cbl_status read_metadata(cbl_reader *reader, const char *path, const char *image, cbl_error *err)
{
    char *text;
    cbl_pool scratch = {0};
    cbl_status status = cbl_read_text(&text, path, &scratch, err);
    cbl_gdal_scope scope;
    cbl_gdal_enter(&scope, false);
    CPLXMLNode *document = status ? NULL : CPLParseXMLString(text);
    status = cbl_gdal_leave(&scope, status, err);
    if (!status) status = get_bands(reader, document, image, err);
    CPLDestroyXMLNode(document);
    cbl_pool_free(&scratch);
    return status ? cbl_context(err, status, "%s", cbl_base_name(path)) : CBL_OK;
}

static cbl_status fetch(cbl_reader *reader, cbl_window window, void *samples, cbl_error *err)
{
    cbl_reader *image = ((enmap_reader *)reader)->image;
    return image->fetch(image, window, samples, err);
}

static void close_enmap(cbl_source *source)
{
    cbl_source_free((cbl_source *)((enmap_reader *)source)->image);
}

static cbl_status open_enmap(cbl_reader *reader, const cbl_request *request, cbl_error *err)
{
    enmap_reader *self = (enmap_reader *)reader;
    cbl_cube_info *info = &reader->source.info;
    cbl_request of_image = *request;
    const cbl_format *format;
    reader->source.close = close_enmap;
    CBL_TRY(cbl_enmap_image(&of_image.path, request->path, &reader->source.pool, err));
    CBL_TRY(cbl_note_input(request->job, of_image.path, err));
    cbl_status status = cbl_format_of_file(&format, of_image.path, err);
    if (!status) status = cbl_reader_open(&self->image, format, &of_image, reader->source.name, err);
    if (status)
        return of_image.path == request->path ? status
                                              : cbl_context(err, status, "%s", cbl_base_name(of_image.path));
    cbl_source own = reader->source;
    *reader = *self->image;
    own.info = reader->source.info;
    reader->source = own;
    reader->fetch = fetch;
    /* The product holds counts. Floats under its name are a copy that is already scaled. */
    if (reader->staging.type.kind == 'f') return CBL_OK;

    if (!info->has_nodata) info->nodata = reader->staging.type.kind == 'i' ? INT16_MIN : 0;
    info->has_nodata = true;
    cbl_paths metadata = cbl_enmap_metadata(of_image.path, &reader->source.pool);
    if (!metadata.count)
        return cbl_fail(err, CBL_ERR_INPUT, "the METADATA.XML in it is not that of %s",
                        cbl_base_name(of_image.path));
    CBL_TRY(cbl_note_input(request->job, metadata.paths[0], err));
    return read_metadata(reader, metadata.paths[0], of_image.path, err);
}

const cbl_format cbl_format_enmap = {
    .name = "an EnMAP product",
    .claims = cbl_enmap_claims,
    .reader_size = sizeof(enmap_reader),
    .open = open_enmap,
};
