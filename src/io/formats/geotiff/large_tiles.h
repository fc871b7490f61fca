/* Reads a TIFF in which one row of tiles is too large for memory. Reading it in strips would decode each tile
 * many times, so each is decoded once, band by band, into an array store. */
#pragma once

#include "io/formats/geotiff/checksum.h"
#include "io/storage/array_store.h"

bool cbl_tiff_tiles_are_large(const cbl_reader *reader, GDALDatasetH dataset, const cbl_job *job);
cbl_status cbl_tiff_store_tiles(cbl_store_reader *self, GDALDatasetH dataset, cbl_tiff_checksums *checksums,
                                cbl_job *job, cbl_error *err);
