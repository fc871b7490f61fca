/* Reads and writes windows of a GDAL dataset, while keeping GDAL's block cache within the memory budget. */
#pragma once

#include <gdal.h>

#include "io/format.h"

/* Sets the order and the blocks that suit a GeoTIFF, and holds memory for large ones while `pool` lasts. */
cbl_status cbl_gdal_plan_blocks(cbl_staging *staging, GDALDatasetH dataset, cbl_job *job, cbl_pool *pool,
                                cbl_error *err);
/* Moves a window of the first `bands` bands, which `samples` holds band after band in the stored type.
 * Keeps the dataset's part of GDAL's block cache within a share of `ram`. */
void cbl_gdal_transfer(GDALDatasetH dataset, GDALRWFlag direction, cbl_window window, int bands,
                       void *samples, size_t ram);
