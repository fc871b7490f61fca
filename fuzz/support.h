/* What the fuzz targets share. They write in the current folder, which scripts/fuzz makes for each. */
#pragma once

#include <stdint.h>

#include "io/io.h"

/* The size of the cube that seeds describe, and on which labels fall. */
enum { FUZZ_ROWS = 8, FUZZ_COLS = 8, FUZZ_BANDS = 4, FUZZ_VALUES = FUZZ_ROWS * FUZZ_COLS * FUZZ_BANDS };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Returns `name`. */
const char *fuzz_file(const char *name, const void *data, size_t size);
/* An ENVI cube in the units of Indian Pines, with wavelengths and a map position. Returns the name of its
 * header. */
const char *fuzz_cube(void);
/* With a small budget, and a listener, so that notices are formatted too. */
cbl_job fuzz_job(void);
/* Opens a cube or map, and reads its last pixels. */
void fuzz_read_cube(const char *path, const cbl_read_options *options);
void fuzz_read_library(const char *path);
/* Reads labels onto fuzz_cube. */
void fuzz_read_labels(const char *path);
