/* A cube whose bands are separate images: files, or the pages of a TIFF. They are unpacked once, at the
 * start. */
#pragma once

#include "io/storage/array_store.h"

typedef struct {
    const char *name; /* for messages */
    const char *path, *variable;
} cbl_band_file;

/* The first file gives the position and the no-data value. Each may have its own wavelength and scale. */
cbl_status cbl_stack_bands(cbl_store_reader *self, const cbl_band_file *files, int count, cbl_job *job,
                           cbl_error *err);
