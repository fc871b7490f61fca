/* Cubes as files, for tests that run the tool. What these return lasts until the test ends. */
#pragma once

#include "cube/cube.h"
#include "support/files.h"

/* Writes a file in the scratch folder, and returns its path. */
const char *scratch_cube(const char *name, const cbl_cube_info *info, const float *values);
cbl_tile read_cube(const char *path);
