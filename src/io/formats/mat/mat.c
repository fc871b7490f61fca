/* MATLAB files. Version 7.3 is HDF5 behind MATLAB's header, with every array's axes reversed. */
#include "io/formats/mat/mat.h"

#include <string.h>

#include "io/formats/hdf5/hdf5.h"

typedef union {
    cbl_mat5_reader version_5;
    cbl_hdf5_reader version_73;
} mat_reader;

static bool recognises_mat(const char *path, const char *head)
{
    (void)path;
    return !strncmp(head, "MATLAB", 6) || !memcmp(head + 124, "\0\1IM", 4) ||
           !memcmp(head + 124, "\1\0MI", 4);
}

static cbl_status open_mat(cbl_reader *reader, const cbl_request *request, cbl_error *err)
{
    mat_reader *self = (mat_reader *)reader;
    FILE *file;
    CBL_TRY(cbl_open_in_pool(&file, request->path, &reader->source.pool, err));
    char header[CBL_MAT_HEADER_BYTES];
    if (!fread(header, sizeof header, 1, file)) return cbl_fail(err, CBL_ERR_INPUT, "it is truncated");
    bool big_endian = header[126] == 'M';
    if (header[big_endian ? 124 : 125] == 2 || !strncmp(header, "MATLAB 7.3", 10)) {
        self->version_73.is_matlab = true;
        return cbl_hdf5_open(&self->version_73, request, err);
    }
    self->version_5.file = file;
    self->version_5.swapped = big_endian != CBL_BIG_ENDIAN;
    return cbl_mat5_open(&self->version_5, request, err);
}

const cbl_format cbl_format_mat = {
    .name = "a MATLAB file of version 5 to 7.3",
    .extensions = {".mat"},
    .has_variables = true,
    .has_bare_arrays = true,
    .recognises = recognises_mat,
    .reader_size = sizeof(mat_reader),
    .open = open_mat,
    .keeps = CBL_KEEPS_BANDS | CBL_KEEPS_POSITION,
    .writer_size = sizeof(cbl_raw_writer),
    .create = cbl_mat_create,
};
