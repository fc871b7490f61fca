/* Spectral libraries: ENVI's .sli, and tables of spectra in CSV. */
#pragma once

#include "io/io.h"
#include "io/labels/options.h"
#include "labels/labels.h"

/* Whether the file is an ENVI spectral library, or its header. */
bool cbl_is_envi_library(const char *path);
/* Whether the name is that of a text file, which may hold a table. */
bool cbl_is_table_name(const char *path);
/* Whether the file is text with the heading of a table of spectra. It may have coordinates as well. */
bool cbl_is_spectra_table(const cbl_job *job, const char *path);

/* Reads a library as a cube of one column, and its classes as labels on that. Bands that the spectra lack are
 * bad. `read` may be NULL. The caller frees both results, even after a failure. */
cbl_status cbl_read_library(cbl_source **spectra, cbl_labels *labels, cbl_job *job, const char *path,
                            const cbl_read_options *read, const cbl_label_options *label, cbl_error *err);
