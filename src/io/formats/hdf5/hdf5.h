/* HDF5, and so netCDF-4 and MATLAB 7.3, through libhdf5. GDAL is not used: it hides the shape of chunks,
 * and cannot be kept from the other files that an HDF5 file may point to. */
#pragma once

#include "io/formats/hdf5/reader.h"

cbl_status cbl_hdf5_open(cbl_hdf5_reader *self, const cbl_request *request, cbl_error *err);
