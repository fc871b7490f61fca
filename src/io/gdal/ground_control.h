/* Ground control through GDAL. Running out of memory shows in the pool of the source or the writer. */
#pragma once

#include <gdal.h>

#include "io/format.h"

/* Both belong inside a scope. */
void cbl_gdal_get_control(cbl_source *source, GDALDatasetH dataset);
void cbl_gdal_set_control(GDALDatasetH dataset, cbl_writer *writer);
