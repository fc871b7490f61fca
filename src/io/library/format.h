/* What the formats of a spectral library give to library.c. Their messages omit the path. */
#pragma once

#include "io/library/library.h"
#include "io/text/csv.h"

typedef struct {
    cbl_job *job;
    const char *path;
    const cbl_read_options *options;
    /* A source of one column, whose pool holds `values`. The format fills its info, with wavelengths in nm.
     */
    cbl_source *spectra;
    float *values;
    cbl_csv attributes; /* with a row for each spectrum */
    cbl_pool pool;      /* lasts while the library is read */
} cbl_library_reader;

/* Makes the reader's source and its values, and the rows of its attributes, whose cells start empty. */
cbl_status cbl_library_allocate(cbl_library_reader *reader, int count, int bands, int attributes,
                                cbl_error *err);

cbl_status cbl_read_envi_library(cbl_library_reader *reader, cbl_error *err);
/* Takes a file's text, from cbl_read_text. */
cbl_status cbl_parse_spectra_table(cbl_library_reader *reader, const char *text, cbl_error *err);
