/* What the formats that go through GDAL share. Only GeoTIFF, PNG and ENVI are registered, and GDAL's settings
 * and error handler change only for the calling thread, between enter and leave. */
#pragma once

#include <gdal.h>

#include "base/pool.h"
#include "io/gdal/config.h"
#include "io/gdal/offline.h"

typedef struct {
    char failure[512]; /* the first that GDAL reported */
    bool writing;
    cbl_gdal_override side_files; /* set only while writing */
    cbl_offline offline;
} cbl_gdal_scope;

/* Silences GDAL and keeps it off the network, so every call that may read a file belongs inside. While
 * `writing`, it also neither reads nor leaves .aux.xml files. */
void cbl_gdal_enter(cbl_gdal_scope *scope, bool writing);
/* Returns `status`, or, if that is CBL_OK, any failure that GDAL reported. */
cbl_status cbl_gdal_leave(cbl_gdal_scope *scope, cbl_status status, cbl_error *err);

/* The absolute name of an existing file, in which GDAL can see no address or driver prefix. */
cbl_status cbl_gdal_local_path(const char **local, const char *path, cbl_pool *pool, cbl_error *err);
/* Opens a local file with one driver, outside any scope. */
cbl_status cbl_gdal_open(GDALDatasetH *dataset, const char *path, const char *driver, cbl_pool *pool,
                         cbl_error *err);
/* Outside any scope. Harmless on NULL. */
void cbl_gdal_close(GDALDatasetH dataset);
