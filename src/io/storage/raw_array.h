/* Readers and writers whose samples form one plain array, in a file or in memory. */
#pragma once

#include <stdio.h>

#include "io/format.h"

typedef struct {
    char *memory; /* the array, or NULL when it is in `file` */
    FILE *file;
    int64_t offset; /* of the array in the file */
} cbl_raw;

typedef struct {
    cbl_reader reader;
    cbl_raw raw;
} cbl_raw_reader;

typedef struct {
    cbl_writer writer;
    cbl_raw raw;
} cbl_raw_writer;

int64_t cbl_raw_bytes(const cbl_cube_info *info, cbl_sample_type type);
/* Moves bytes to or from place `at` of the array. On failure errno is the cause, or 0 at the file's end. */
bool cbl_raw_transfer(const cbl_raw *raw, int64_t at, char *samples, size_t size, bool writing);

/* Opens raw.file, from which the caller may read a header before setting raw.offset. */
cbl_status cbl_raw_open(cbl_raw_reader *self, const char *path, cbl_error *err);
/* Allocates raw.memory, for the caller to fill, out of the budget. `what` names the array. */
cbl_status cbl_raw_alloc_memory(cbl_raw_reader *self, cbl_job *job, const char *what, cbl_error *err);
cbl_status cbl_raw_fetch(cbl_reader *reader, cbl_window window, void *samples, cbl_error *err);

/* Opens the writer's output at `path`, and starts it with the header. */
cbl_status cbl_raw_create(cbl_raw_writer *self, const char *path, const void *header, size_t header_size,
                          cbl_error *err);
cbl_status cbl_raw_store(cbl_writer *writer, cbl_window window, void *samples, cbl_error *err);
