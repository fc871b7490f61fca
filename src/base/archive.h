/* Named tensors with text metadata, stored in the safetensors format: the container of models and
 * checkpoints. The metadata entry "checksum" is a CRC-32 of everything else in the file. */
#pragma once

#include <jansson.h>

#include "base/output.h"

enum { CBL_MAX_RANK = 5 };

typedef enum { CBL_F32, CBL_F64, CBL_I32 } cbl_dtype;

static inline size_t cbl_dtype_size(cbl_dtype type)
{
    return type == CBL_F64 ? 8 : 4;
}

typedef struct {
    const char *name;
    cbl_dtype type;
    int rank, dims[CBL_MAX_RANK];
    size_t count;
    void *data;
} cbl_array;

/* A zeroed archive is empty. */
typedef struct {
    cbl_array *arrays;
    int count;
    json_t *metadata;  /* an object, or NULL; in the file, each value is a string that holds its JSON */
    uint32_t checksum; /* of the file that it was decoded from */
    cbl_pool pool;
} cbl_archive;

/* Adds an array of zeros and returns its data, which stays in place. NULL when out of memory. */
void *cbl_archive_add(cbl_archive *archive, const char *name, cbl_dtype type, int rank, const int *dims);
const cbl_array *cbl_archive_find(const cbl_archive *archive, const char *name);
/* Finds an array that must have this type and shape. A negative entry of `dims` matches any length, and
 * is replaced by it. */
cbl_status cbl_archive_get(const cbl_archive *archive, const char *name, cbl_dtype type, int rank, int *dims,
                           const void **data, cbl_error *err);
/* The same for floats, which must all be finite. */
cbl_status cbl_archive_floats(const float **values, const cbl_archive *archive, const char *name, int rank,
                              int *dims, cbl_error *err);
/* Adds an array of floats with a copy of `values`. */
cbl_status cbl_archive_add_floats(cbl_archive *archive, const char *name, int rank, const int *dims,
                                  const float *values, cbl_error *err);

/* Both check every size and offset, and the checksum. The caller adds the file's name to a message. */
cbl_status cbl_archive_decode(cbl_archive *archive, const void *bytes, size_t size, cbl_error *err);
cbl_status cbl_archive_read(cbl_archive *archive, const char *path, cbl_error *err);
/* Puts the right checksum into the bytes of a file that have been changed. */
void cbl_archive_seal(void *bytes, size_t size);
/* Writes straight to `path`, normally an output's temporary file. Equal archives give equal bytes. */
cbl_status cbl_archive_write(const cbl_archive *archive, const char *path, cbl_error *err);
/* The same bytes, in `pool`. */
cbl_status cbl_archive_encode(const cbl_archive *archive, const void **bytes, size_t *size, cbl_pool *pool,
                              cbl_error *err);
void cbl_archive_free(cbl_archive *archive);
