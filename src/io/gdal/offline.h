/* Keeps GDAL off the network, whatever a file refers to: a linked CRS, an overview, an HDF5 link. */
#pragma once

#include "io/gdal/config.h"

enum { CBL_OFFLINE_SETTINGS = 4 };

/* The calling thread's own settings, to restore. */
typedef struct {
    cbl_gdal_override overrides[CBL_OFFLINE_SETTINGS];
} cbl_offline;

/* For the calling thread, in between; every cbl_gdal_scope does this. They may nest. */
void cbl_offline_begin(cbl_offline *offline);
void cbl_offline_end(cbl_offline *offline);

/* For the whole process and for good, so it is for the tool and not for the library. */
void cbl_offline_for_process(void);
