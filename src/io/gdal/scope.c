#include "io/gdal/scope.h"

#include <cpl_conv.h>
#include <errno.h>
#include <gdal_frmts.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "base/numbers.h"

#define SIDE_FILES "GDAL_PAM_ENABLED"
enum { MODEST_CACHE_BYTES = 16 << 20, SMALL_BLOCK_BYTES = 4 << 20 };
/* Shares of the budget. At the first we empty the block cache, before GDAL would at the second: it might
 * write out one file's blocks while reading another's. */
static const double CACHE_SHARE = 0.2, CACHE_LIMIT = 0.25;

static bool owns_process;

void cbl_gdal_take_over(void)
{
    cbl_offline_forever();
    GDALSetCacheMax64(MODEST_CACHE_BYTES);
    owns_process = true;
}

static void register_drivers(void)
{
    GDALRegister_GTiff();
    GDALRegister_PNG();
    GDALRegister_ENVI();
}

static void CPL_STDCALL note_failure(CPLErr level, CPLErrorNum number, const char *message)
{
    (void)number;
    cbl_gdal_scope *scope = CPLGetErrorHandlerUserData();
    if (level >= CE_Failure && !*scope->failure)
        snprintf(scope->failure, sizeof scope->failure, "%s", *message ? message : "unknown error");
}

void cbl_gdal_enter(cbl_gdal_scope *scope, bool writing)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    *scope = (cbl_gdal_scope){.writing = writing};
    CPLPushErrorHandlerEx(note_failure, scope);
    cbl_offline_begin(&scope->offline);
    pthread_once(&once, register_drivers);
    if (!writing) return;
    const char *setting = CPLGetThreadLocalConfigOption(SIDE_FILES, NULL);
    scope->side_files_setting = setting ? CPLStrdup(setting) : NULL;
    CPLSetThreadLocalConfigOption(SIDE_FILES, "NO");
}

cbl_status cbl_gdal_leave(cbl_gdal_scope *scope, cbl_status status, cbl_error *err)
{
    if (scope->writing) CPLSetThreadLocalConfigOption(SIDE_FILES, scope->side_files_setting);
    CPLFree(scope->side_files_setting);
    cbl_offline_end(&scope->offline);
    CPLPopErrorHandler();
    if (status || !*scope->failure) return status;
    if (scope->writing) return cbl_fail(err, CBL_ERR_OUTPUT, "%s", scope->failure);
    return cbl_fail(err, CBL_ERR_INPUT, "it is truncated or damaged (%s)", scope->failure);
}

cbl_status cbl_gdal_local_path(const char **local, const char *path, cbl_pool *pool, cbl_error *err)
{
    char *absolute = realpath(path, NULL);
    if (!absolute) return cbl_fail(err, CBL_ERR_INPUT, "%s", strerror(errno));
    *local = cbl_pool_printf(pool, "%s%s", strncmp(absolute, "/vsi", 4) ? "" : "/.", absolute);
    free(absolute);
    return *local ? CBL_OK : cbl_out_of_memory(err);
}

cbl_status cbl_gdal_open(GDALDatasetH *dataset, const char *path, const char *driver, cbl_pool *pool,
                         cbl_error *err)
{
    const char *local, *const drivers[] = {driver, NULL};
    CBL_TRY(cbl_gdal_local_path(&local, path, pool, err));
    cbl_gdal_scope scope;
    cbl_gdal_enter(&scope, false);
    *dataset = GDALOpenEx(local, GDAL_OF_RASTER | GDAL_OF_INTERNAL, drivers, NULL, NULL);
    if (!*dataset) CPLError(CE_Failure, CPLE_OpenFailed, "not a %s file", driver);
    cbl_status status = cbl_gdal_leave(&scope, CBL_OK, err);
    if (status) {
        cbl_gdal_close(*dataset);
        *dataset = NULL;
    }
    return status;
}

void cbl_gdal_close(GDALDatasetH dataset)
{
    if (!dataset) return;
    cbl_gdal_scope scope;
    cbl_gdal_enter(&scope, true);
    GDALClose(dataset);
    (void)cbl_gdal_leave(&scope, CBL_OK, NULL);
}

/* Of one block of every band: the least that GDAL holds to give or take a pixel. */
static double block_bytes(GDALDatasetH dataset, int *cols, int *rows)
{
    GDALRasterBandH first = GDALGetRasterBand(dataset, 1);
    GDALGetBlockSize(first, cols, rows);
    return (double)*cols * *rows * GDALGetRasterCount(dataset) *
           GDALGetDataTypeSizeBytes(GDALGetRasterDataType(first));
}

cbl_status cbl_gdal_plan(cbl_staging *staging, GDALDatasetH dataset, cbl_job *job, cbl_pool *pool,
                         cbl_error *err)
{
    int cols, rows, width = GDALGetRasterXSize(dataset);
    double bytes = block_bytes(dataset, &cols, &rows);
    staging->order = CBL_BY_BAND;
    staging->block_cols = cols < width ? cols : 0;

    /* Beside the cache, a block that mixes the bands is held as stored, and once more decoded; the heap
     * wastes some. */
    const char *interleave = GDALGetMetadataItem(dataset, "INTERLEAVE", "IMAGE_STRUCTURE");
    double cached = bytes > SMALL_BLOCK_BYTES ? 1.5 * bytes : 0;
    double buffers = cached > 0 && interleave && EQUAL(interleave, "PIXEL") ? 2.5 * bytes : 0;
    CBL_TRY(cbl_hold_memory(job, pool, cached + buffers, "one strip or tile of the TIFF", err));
    double share = CACHE_SHARE * (double)job->ram, limit = CACHE_LIMIT * (double)job->ram;
    if (owns_process) GDALSetCacheMax64((GIntBig)(fmax((double)GDALGetCacheMax64(), limit) + cached));

    /* Thin strips visit each tile many times, which is free only while a row of tiles stays in the cache. */
    double row_bytes = bytes * ceil((double)width / cols);
    if (staging->block_cols && row_bytes > fmin(share, (double)GDALGetCacheMax64()) / 2)
        staging->block_rows = rows;
    return CBL_OK;
}

void cbl_gdal_transfer(GDALDatasetH dataset, GDALRWFlag direction, cbl_window window, int bands,
                       void *samples, size_t ram)
{
    GDALDataType type = GDALGetRasterDataType(GDALGetRasterBand(dataset, 1));
    int block_cols, block_rows;
    size_t most =
        (size_t)fmax(CACHE_SHARE * (double)ram, 1.5 * block_bytes(dataset, &block_cols, &block_rows));
    GSpacing pixel = GDALGetDataTypeSizeBytes(type), line = pixel * window.cols;
    bool at_right_edge = window.col + window.cols == GDALGetRasterXSize(dataset);

    /* The cache is best emptied where a row of blocks ends, so that no block is decoded or written twice. */
    int bottom = window.row + window.rows, last_edge = CBL_MAX(window.row, bottom - bottom % block_rows);
    const int edges[] = {window.row, last_edge, bottom};
    for (int part = 0; part < 2; part++) {
        int top = edges[part], rows = edges[part + 1] - top;
        if (!rows) continue;
        if (GDALDatasetRasterIOEx(dataset, direction, window.col, top, window.cols, rows,
                                  (char *)samples + (top - window.row) * line, window.cols, rows, type, bands,
                                  NULL, pixel, line, line * window.rows, NULL)) {
            CPLError(CE_Failure, CPLE_FileIO, "failure at row %d", top);
            return;
        }
        size_t allowed = part == 0 && at_right_edge ? CBL_MIN(ram / 8, MODEST_CACHE_BYTES) : most;
        if ((size_t)GDALGetCacheUsed64() <= allowed) continue;
        for (int b = 1; b <= GDALGetRasterCount(dataset); b++)
            GDALFlushRasterCache(GDALGetRasterBand(dataset, b));
    }
}
