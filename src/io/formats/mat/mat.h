/* MATLAB files of versions 5 to 7.3. matio writes them. It does not read them, as it unpacks a variable only
 * whole and takes truncated data for zeros. */
#pragma once

#include "io/containers/container.h"

enum { CBL_MAT_HEADER_BYTES = 128 };

/* ---- version5.c ---- */

typedef struct {
    cbl_container container;
    FILE *file;
    bool swapped;
} cbl_mat5_reader;

cbl_status cbl_mat5_open(cbl_mat5_reader *self, const cbl_request *request, cbl_error *err);

/* ---- write.c ---- */

cbl_status cbl_mat_create(cbl_writer *writer, cbl_error *err);
