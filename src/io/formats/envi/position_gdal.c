/* Converts an ENVI header's map position to and from a transform and a CRS. GDAL does it, on a file of one
 * pixel in its memory, so that a cube lies where GDAL and QGIS would put it. Loading GDAL takes longer than
 * many jobs, so the usual positions do without. */
#include "io/formats/envi/envi.h"

#include <cpl_conv.h>
#include <cpl_vsi.h>
#include <ogr_srs_api.h>
#include <string.h>

#include "io/gdal/metadata.h"
#include "io/gdal/scope.h"

typedef struct {
    char data[64], header[64];
} memory_files;

static void name_files(memory_files *files)
{
    snprintf(files->data, sizeof files->data, "/vsimem/cubelens%p/pixel.img", (void *)files);
    snprintf(files->header, sizeof files->header, "/vsimem/cubelens%p/pixel.hdr", (void *)files);
}

/* A CRS from "map info" alone has neither a name nor a code, which other programs want. */
static void name_crs(cbl_source *source)
{
    OGRSpatialReferenceH found = OSRNewSpatialReference(source->info.crs),
                         named = OSRNewSpatialReference(NULL);
    const char *code = found && !OSRAutoIdentifyEPSG(found) ? OSRGetAuthorityCode(found, NULL) : NULL;
    const char *const leniently[] = {"IGNORE_DATA_AXIS_TO_SRS_AXIS_MAPPING=YES", NULL};
    char *wkt = NULL;
    if (code && !OSRImportFromEPSG(named, (int)strtol(code, NULL, 10)) &&
        OSRIsSameEx(found, named, leniently) && !OSRExportToWkt(named, &wkt))
        source->info.crs = cbl_pool_printf(&source->pool, "%s", wkt);
    CPLFree(wkt);
    OSRDestroySpatialReference(found);
    OSRDestroySpatialReference(named);
}

cbl_status cbl_envi_parse_position(cbl_source *source, const char *lines, cbl_error *err)
{
    if (cbl_envi_is_usual_position(lines) || !cbl_has_gdal())
        return cbl_envi_parse_plain_position(source, lines, err);
    char *text =
        cbl_pool_printf(&source->pool, "ENVI\nsamples = 1\nlines = 1\nbands = 1\ndata type = 4\n%s", lines);
    if (!text) return cbl_out_of_memory(err);
    GByte pixel[4] = {0};
    memory_files files;
    name_files(&files);
    cbl_gdal_scope scope;
    cbl_gdal_enter(&scope, true);
    VSIFCloseL(VSIFileFromMemBuffer(files.header, (GByte *)text, strlen(text), false));
    VSIFCloseL(VSIFileFromMemBuffer(files.data, pixel, sizeof pixel, false));
    GDALDatasetH dataset =
        GDALOpenEx(files.data, GDAL_OF_RASTER, (const char *const[]){"ENVI", NULL}, NULL, NULL);
    if (dataset) {
        cbl_gdal_get_position(source, dataset);
        GDALClose(dataset);
    }
    if (source->info.crs && STARTS_WITH(source->info.crs, "LOCAL_CS")) source->info.crs = NULL;
    if (source->info.crs) name_crs(source);
    VSIUnlink(files.header);
    VSIUnlink(files.data);
    (void)cbl_gdal_leave(&scope, CBL_OK, NULL); /* the caller sees what is missing */
    return CBL_OK;
}

char *cbl_envi_format_position(const cbl_cube_info *info, cbl_pool *pool)
{
    if (cbl_envi_is_usual_grid(info, pool) || !cbl_has_gdal())
        return cbl_envi_format_plain_position(info, pool);
    memory_files files;
    name_files(&files);
    cbl_gdal_scope scope;
    cbl_gdal_enter(&scope, true);
    GDALDatasetH dataset = GDALCreate(GDALGetDriverByName("ENVI"), files.data, 1, 1, 1, GDT_Float32, NULL);
    if (dataset) {
        cbl_gdal_set_position(dataset, info);
        GDALClose(dataset);
    }
    vsi_l_offset size = 0;
    const char *bytes = (const char *)VSIGetMemFileBuffer(files.header, &size, false);
    char *text = bytes ? cbl_pool_printf(pool, "%.*s", (int)size, bytes) : NULL;
    VSIUnlink(files.header);
    VSIUnlink(files.data);
    return cbl_gdal_leave(&scope, CBL_OK, NULL) ? NULL : text;
}
