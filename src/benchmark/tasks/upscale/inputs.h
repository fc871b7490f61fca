/* The files that every upscaler of a benchmark starts from: the truth, its reduced copy and the guide. */
#pragma once

#include "benchmark/task.h"
#include "cube/cube.h"

/* The truth is truth.outputs[0]. The reduced copy and any guide are reduced.outputs[0] and [1]. */
typedef struct {
    cbl_bench_step truth, reduced;
} cbl_bench_inputs;

/* Makes the inputs of a run, or finds them made. The guide is the scene's real one if its data set names one,
 * and otherwise an RGB image of the truth. */
cbl_status cbl_bench_prepare_inputs(cbl_bench_inputs *inputs, cbl_bench *bench, const cbl_bench_run *run,
                                    bool needs_guide, cbl_error *err);

/* Returns a whole number of the recipe, or 0 if it is absent. */
static inline int cbl_count_at(const json_t *object, const char *key)
{
    return (int)json_integer_value(json_object_get(object, key));
}

const char *cbl_blur_of_case(const json_t *conditions);
/* Returns the scene's member of an object in its data set, such as "peaks", or else the member "*", or NULL.
 */
json_t *cbl_scene_setting(const cbl_bench_scene *scene, const char *key);
/* These return paths in the benchmark's folder, with the extension of the recipe's "format". */
const char *cbl_bench_cube_path(cbl_bench *bench, const char *name);
const char *cbl_bench_truth_path(cbl_bench *bench, const cbl_bench_scene *scene);
cbl_status cbl_bench_copy_window(cbl_bench *bench, const char *from, const char *to, cbl_window window,
                                 json_t **result, cbl_error *err);
