/* The state of an open HDF5 file. It uses no type of libhdf5, so a build without that library can include it.
 */
#pragma once

#include "io/containers/container.h"

typedef struct {
    cbl_container container;
    int64_t file; /* an hid_t */
    FILE *plain;  /* the same file, for reading contiguous, uncompressed arrays directly */
    bool is_matlab;
} cbl_hdf5_reader;
