/* Lists the datasets and attributes of an HDF5 file as a container's items. */
#pragma once

#include <hdf5.h>

#include "io/formats/hdf5/reader.h"

/* Runs statements without HDF5's printing, which is set for each thread. */
#define CBL_HDF5_QUIETLY(statements)                                                                         \
    do {                                                                                                     \
        H5E_BEGIN_TRY                                                                                        \
        {                                                                                                    \
            statements;                                                                                      \
        }                                                                                                    \
        H5E_END_TRY                                                                                          \
    } while (0)

/* Call both functions inside CBL_HDF5_QUIETLY. */

/* False if the file is damaged. An array's offset is negative unless its samples are contiguous and
 * uncompressed. */
bool cbl_hdf5_list(cbl_hdf5_reader *self);
void cbl_hdf5_name_axes(cbl_hdf5_reader *self, hid_t dataset, cbl_item *array);
