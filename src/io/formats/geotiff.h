/* GeoTIFF, through GDAL. Each band carries the metadata items wavelength, wavelength_units, fwhm and bbl. */
#pragma once

#include "io/gdal_support.h"

cbl_status cbl_geotiff_create(cbl_writer *writer, cbl_error *err);
