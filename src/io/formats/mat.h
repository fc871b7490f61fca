/* MATLAB files of versions 5 to 7.3, through matio. Beside the array, a file may have the variables
 * wavelengths, fwhm, bbl, transform and crs. */
#pragma once

#include <matio.h>

#include "io/raw.h"

/* A variable, or a field of a 1 x 1 struct. */
typedef struct {
    const char *name;           /* "scene.cube" for a field */
    const char *parent, *field; /* `field` is NULL for a variable */
    int rank;
    size_t dims[3];
    double count;
    enum matio_classes class_type;
    cbl_sample_type type; /* with size 0 unless it holds real numbers */
    bool compressed;
} cbl_mat_entry;

typedef struct {
    mat_t *mat;
    cbl_mat_entry *entries;
    int count;
} cbl_mat_file;

/* ---- mat_file.c ---- */

/* Silences matio and HDF5, and forgets earlier complaints. Call it before using matio. */
void cbl_mat_listen(void);
/* What matio has complained of on this thread since, or NULL. */
const char *cbl_mat_complaint(void);
/* In version 5, matio overlooks a missing end, a wrong checksum and a full disk; this does not. */
bool cbl_mat_is_whole(const char *path);

/* Lists the entries. The caller closes file->mat unless it is NULL, even after a failure. */
cbl_status cbl_mat_open(cbl_mat_file *file, const char *path, cbl_pool *pool, cbl_error *err);
/* Reads an entry into *variable, which belongs to *owner. The caller frees *owner, even after a failure. */
cbl_status cbl_mat_load(const cbl_mat_file *file, const cbl_mat_entry *entry, matvar_t **owner,
                        matvar_t **variable, cbl_error *err);
/* The first entry with `count` numbers and one of the names, which end with NULL; or NULL. */
const double *cbl_mat_numbers(const cbl_mat_file *file, const char *const *names, int count, cbl_pool *pool);
/* NULL unless there is text of that name. */
const char *cbl_mat_text(const cbl_mat_file *file, const char *name, cbl_pool *pool);

/* ---- mat_write.c ---- */

cbl_status cbl_mat_create(cbl_writer *writer, cbl_error *err);
