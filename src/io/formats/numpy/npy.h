/* The header of NumPy's .npy, which is also what a .npz holds. */
#pragma once

#include "io/storage/array_store.h"

typedef struct {
    int64_t bytes;        /* before the array */
    bool describes_array; /* the shape was read, so any failure concerns only the type */
    int rank;
    size_t dims[CBL_MAX_FILE_RANK];
    bool column_major;
    cbl_sample_type type;
} cbl_npy_header;

cbl_status cbl_npy_read_header(cbl_npy_header *header, cbl_stream_next *next, void *stream, cbl_pool *pool,
                               cbl_error *err);
