/* Stands in for the HDF5 format in a build without libhdf5, and refuses its files. */
#include "io/formats/hdf5/hdf5.h"

#include "base/absent.h"
#include "io/signatures.h"

cbl_status cbl_hdf5_open(cbl_hdf5_reader *self, const cbl_request *request, cbl_error *err)
{
    (void)self, (void)request;
    return cbl_absent(err, CBL_ERR_INPUT, "reading HDF5, netCDF-4 or MATLAB 7.3 files", "HDF5",
                      "libhdf5-dev");
}

static cbl_status open_hdf5(cbl_reader *reader, const cbl_request *request, cbl_error *err)
{
    return cbl_hdf5_open((cbl_hdf5_reader *)reader, request, err);
}

const cbl_format cbl_format_hdf5 = {
    .name = "an HDF5 or netCDF file",
    .has_variables = true,
    .has_bare_arrays = true,
    .recognises = cbl_recognises_hdf5,
    .reader_size = sizeof(cbl_hdf5_reader),
    .open = open_hdf5,
};
