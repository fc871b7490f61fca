/* What the formats that go through GDAL share. Only GeoTIFF, PNG and ENVI are registered, and GDAL's settings
 * and error handler change only for the calling thread, between enter and leave. */
#pragma once

#include <gdal.h>

#include "io/format.h"
#include "io/gdal/offline.h"

typedef struct {
    char failure[512]; /* the first that GDAL reported */
    bool writing;
    char *side_files_setting; /* to restore */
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

/* Sets the order and the blocks that suit a GeoTIFF, and holds memory for large ones while `pool` lasts. */
cbl_status cbl_gdal_plan(cbl_staging *staging, GDALDatasetH dataset, cbl_job *job, cbl_pool *pool,
                         cbl_error *err);

/* The rest belong inside a scope. */

/* Moves a window of the first `bands` bands, which `samples` holds band after band in the stored type.
 * Keeps the dataset's part of GDAL's block cache within a share of `ram`. */
void cbl_gdal_transfer(GDALDatasetH dataset, GDALRWFlag direction, cbl_window window, int bands,
                       void *samples, size_t ram);
/* WKT. NULL for NULL, and for what GeoPackage calls an undefined CRS. */
const char *cbl_gdal_crs_text(OGRSpatialReferenceH crs, cbl_pool *pool);
void cbl_gdal_get_position(cbl_source *source, GDALDatasetH dataset);
void cbl_gdal_set_position(GDALDatasetH dataset, const cbl_cube_info *info);
/* Colours come from the palette; names from CLASS_<id> metadata, or GDAL's category names. */
void cbl_gdal_get_classes(cbl_reader *reader, GDALDatasetH dataset);
/* The names go to `owner`: the dataset or its band. */
void cbl_gdal_set_classes(GDALDatasetH dataset, GDALMajorObjectH owner, const cbl_classes *classes);

/* ---- A writer that fills a GeoTIFF ---- */

typedef struct {
    cbl_writer writer;
    GDALDatasetH dataset;
    const char *temporary; /* the output's, as a local path */
} cbl_gdal_writer;

/* Opens the output and creates the dataset in it, outside any scope. */
cbl_status cbl_gdal_create(cbl_gdal_writer *self, char **options, cbl_error *err);
/* Like cbl_gdal_leave, for a scope that wrote. */
cbl_status cbl_gdal_leave_writing(cbl_gdal_scope *scope, const cbl_writer *writer, cbl_error *err);
