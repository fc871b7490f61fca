/* A JPEG photograph, with its pixels as they are stored, whatever EXIF says of the camera's orientation. */
#include <cpl_conv.h>
#include <gdal_frmts.h>
#include <pthread.h>
#include <string.h>

#include "io/formats/png.h"
#include "io/signatures.h"
#include "io/storage/array_store.h"

static cbl_status open_jpeg(cbl_reader *reader, const cbl_request *request, cbl_error *err)
{
    static const char strict[] = "GDAL_ERROR_ON_LIBJPEG_WARNING"; /* or else a truncated file ends in grey */
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (request->want == CBL_WANT_MAP)
        return cbl_fail(err, CBL_ERR_INPUT, "JPEG does not keep exact values; save a map as PNG or TIFF");
    pthread_once(&once, GDALRegister_JPEG);
    const char *setting = CPLGetThreadLocalConfigOption(strict, NULL);
    const char *before = setting ? cbl_pool_printf(&reader->source.pool, "%s", setting) : NULL;
    CPLSetThreadLocalConfigOption(strict, "TRUE");
    cbl_status status = cbl_unpack_picture(reader, request, "JPEG", err);
    CPLSetThreadLocalConfigOption(strict, before);
    return status;
}

const cbl_format cbl_format_jpeg = {
    .name = "a JPEG file",
    .extensions = {".jpg", ".jpeg"},
    .recognises = cbl_recognises_jpeg,
    .reader_size = sizeof(cbl_store_reader),
    .open = open_jpeg,
};
