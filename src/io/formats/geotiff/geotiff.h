/* GeoTIFF, through GDAL. Each band carries the metadata items wavelength, wavelength_units, fwhm and bbl. */
#pragma once

#include "io/formats/geotiff/checksum.h"
#include "io/storage/array_store.h"

/* ---- geotiff_pages.c ---- */

/* Pages count from 1. The caller closes the dataset, even after a failure. */
cbl_status cbl_tiff_open_page(GDALDatasetH *dataset, const char *path, int page, cbl_pool *pool,
                              cbl_error *err);
/* Sets up the reader, `fetch` included, if the file's pages are bands; and else leaves it alone. */
cbl_status cbl_tiff_stack_pages(cbl_store_reader *self, GDALDatasetH dataset, const cbl_request *request,
                                cbl_error *err);

/* ---- geotiff_tiles.c ---- */

bool cbl_tiff_tiles_are_large(const cbl_reader *reader, GDALDatasetH dataset, const cbl_job *job);
cbl_status cbl_tiff_store_tiles(cbl_store_reader *self, GDALDatasetH dataset, cbl_tiff_check *check,
                                cbl_job *job, cbl_error *err);

/* ---- geotiff_write.c ---- */

cbl_status cbl_geotiff_create(cbl_writer *writer, cbl_error *err);
