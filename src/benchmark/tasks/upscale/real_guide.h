/* A guide from another sensor, which a data set has beside a true cube. It is averaged onto the cube's grid
 * but not registered, so it stays as misplaced as it was. */
#pragma once

#include "benchmark/data_sets.h"
#include "cube/cube.h"

/* `setting` is NULL for no guide, or else FILE, FILE:VARIABLE or, for the scene's own file, :VARIABLE. A
 * file's path starts at the folder that holds the scene. */
cbl_bench_file cbl_find_real_guide(cbl_bench *bench, const cbl_bench_scene *scene, const json_t *setting);
/* Writes the part `window` of the averaged guide to `out`. The guide must show the scene's extent, with a
 * whole multiple of its rows and columns. */
cbl_status cbl_write_real_guide(cbl_bench *bench, const char *guide, cbl_bench_size scene, cbl_window window,
                                const char *out, cbl_error *err);
