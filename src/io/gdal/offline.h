/* Keeps GDAL off the network, whatever a file refers to: a linked CRS, an overview, an HDF5 link. */
#pragma once

#include "io/gdal/config.h"

enum { CBL_OFFLINE_SETTINGS = 4 };

/* The calling thread's own settings, to restore. */
typedef struct {
    cbl_gdal_override overrides[CBL_OFFLINE_SETTINGS];
} cbl_offline;

/* Keeps the calling thread offline between the two calls, which may nest. Every cbl_gdal_scope does this. */
void cbl_offline_begin(cbl_offline *offline);
void cbl_offline_end(cbl_offline *offline);

/* Takes the whole process offline, and cannot be undone. The tool calls it, but the library must not. */
void cbl_offline_for_process(void);
