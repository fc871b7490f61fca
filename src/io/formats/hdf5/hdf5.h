/* HDF5, and so netCDF-4 and MATLAB 7.3, through libhdf5. GDAL is not used: it hides the shape of chunks,
 * and cannot be kept from the other files that an HDF5 file may point to. */
#pragma once

#include "io/containers/container.h"

typedef struct {
    cbl_container container;
    int64_t file; /* an hid_t */
    FILE *plain;  /* the same file, for arrays that lie in it as they are */
    bool is_matlab;
} cbl_hdf5_reader;

cbl_status cbl_hdf5_open(cbl_hdf5_reader *self, const cbl_request *request, cbl_error *err);
