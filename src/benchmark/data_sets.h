/* Finds the scenes of a recipe's data sets, in the folders that their publishers' archives unpack to. */
#pragma once

#include "benchmark/bench.h"
#include "benchmark/schema.h"

extern const cbl_key cbl_data_set_keys[];

/* Sets the benchmark's scenes, and notes what is missing and where to get it. Fails without a test scene. */
cbl_status cbl_find_scenes(cbl_bench *bench, const char *folder, cbl_error *err);
/* Of a file's bytes, or of those of a folder's files, added to *checksum. */
cbl_status cbl_add_checksum(cbl_bench *bench, const char *path, uint32_t *checksum, cbl_error *err);
/* Reads the scene's files the first time. */
cbl_status cbl_scene_checksum(cbl_bench *bench, cbl_bench_scene *scene, cbl_error *err);
/* The user's own output: `stem` with any extension that is read. `input` is what it is to be made from. */
cbl_status cbl_find_external(const char **path, cbl_bench *bench, const char *stem, const char *input,
                             cbl_error *err);
