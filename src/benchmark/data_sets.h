/* Finds the scenes of a recipe's data sets, in the folders that their publishers' archives unpack to. */
#pragma once

#include "benchmark/bench.h"
#include "benchmark/schema.h"

extern const cbl_key cbl_data_set_keys[];

typedef struct {
    int rows, cols, bands;
} cbl_bench_size;

/* Sets the benchmark's scenes, and notes what is missing and where to get it. Fails without a test scene. */
cbl_status cbl_find_scenes(cbl_bench *bench, const char *folder, cbl_error *err);
/* Gets the size of the cube at `path`. */
cbl_status cbl_read_size(cbl_bench_size *size, const char *path, cbl_error *err);
/* Adds the bytes of a file, or of a folder's files, to the running CRC-32 in *checksum. */
cbl_status cbl_add_checksum(cbl_bench *bench, const char *path, uint32_t *checksum, cbl_error *err);
/* Sets scene->checksum. Only the first call reads the files. */
cbl_status cbl_scene_checksum(cbl_bench *bench, cbl_bench_scene *scene, cbl_error *err);
/* Finds an output that the user made with another program: `stem` with any extension that can be read. If
 * there is none, the message says to make it from `input`. */
cbl_status cbl_find_external(const char **path, cbl_bench *bench, const char *stem, const char *input,
                             cbl_error *err);
