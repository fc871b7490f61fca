/* Writes a cube or a map as GeoTIFF. */
#pragma once

#include "io/format.h"

/* `writer` is a cbl_gdal_writer. */
cbl_status cbl_geotiff_create(cbl_writer *writer, cbl_error *err);
