/* Finds damage in a DEFLATE TIFF. libtiff stops inflating a strip or tile once it has enough bytes, so it can
 * return wrong values without ever reaching the checksum. This inflates each block to its end, once. */
#pragma once

#include <stdio.h>

#include "cube/cube.h"
#include "io/gdal/scope.h"

typedef struct {
    /* A handle of its own: after a question about offsets, GDAL 3.6 can no longer read one tall strip. */
    GDALDatasetH dataset;
    FILE *file; /* NULL for another compression */
    int block_cols, block_rows, planes;
    size_t across;
    bool *checked; /* for each place of a block */
} cbl_tiff_checksums;

cbl_status cbl_tiff_checksums_open(cbl_tiff_checksums *checksums, GDALDatasetH dataset, const char *path,
                                   int page, cbl_pool *pool, cbl_error *err);
/* Belongs inside a scope, and reports damage to it. */
void cbl_tiff_checksums_verify(cbl_tiff_checksums *checksums, cbl_window window);
/* Harmless on a zeroed check. */
void cbl_tiff_checksums_close(cbl_tiff_checksums *checksums);
