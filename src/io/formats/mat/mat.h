/* MATLAB files of versions 5 to 7.3. matio writes them. It does not read them, as it unpacks a variable only
 * whole and takes truncated data for zeros. */
#pragma once

#include "io/containers/container.h"

enum { CBL_MAT_HEADER_BYTES = 128 };

/* ---- mat5.c ---- */

typedef struct {
    cbl_container container;
    FILE *file;
    bool swapped;
} cbl_mat5_reader;

cbl_status cbl_mat5_open(cbl_mat5_reader *self, const cbl_request *request, cbl_error *err);

/* ---- mat_file.c ---- */

/* Silences matio and HDF5, and forgets earlier complaints. Call it before using matio. */
void cbl_mat_listen(void);
/* What matio has complained of on this thread since, or NULL. */
const char *cbl_mat_complaint(void);
/* matio overlooks a full disk; this does not. */
bool cbl_mat_is_whole(const char *path);

/* ---- mat_write.c ---- */

cbl_status cbl_mat_create(cbl_writer *writer, cbl_error *err);
