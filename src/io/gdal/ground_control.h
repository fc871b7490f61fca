/* Copies control points and RPCs to and from a GDAL dataset. Running out of memory sets `failed` in the pool
 * of the source or the writer. */
#pragma once

#include <gdal.h>

#include "io/format.h"

/* The point as GDAL holds it. */
GDAL_GCP cbl_gdal_gcp(cbl_control_point point);

/* Call both inside a cbl_gdal_scope. */
void cbl_gdal_get_control(cbl_source *source, GDALDatasetH dataset);
void cbl_gdal_set_control(GDALDatasetH dataset, cbl_writer *writer);
