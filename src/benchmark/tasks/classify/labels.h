/* Makes the training and test labels of a benchmark of classifiers: splits, and rounds of active learning. */
#pragma once

#include "benchmark/task.h"
#include "labels/labels.h"

/* Indices into the outputs of a split's step. A round of active learning has only the first. */
enum { CBL_TRAIN_FILE, CBL_TEST_FILE, CBL_POOL_FILE };

/* Writes labels to an .npy file, and drops the classes' names, which that format cannot hold. */
cbl_status cbl_bench_save_labels(cbl_job *job, const cbl_labels *labels, const char *path, cbl_error *err);
/* Whether the scene has the label files that a case needs. */
bool cbl_bench_can_split(const cbl_bench_scene *scene, const json_t *conditions);
/* Draws the run's split, which every method shares. Its result has "classes": a list of {id, name, train,
 * test}. */
cbl_status cbl_bench_split(cbl_bench *bench, const cbl_bench_run *run, cbl_bench_step *split, cbl_error *err);
/* Makes one round of active learning. `labels` is replaced by a step that also has the pixels that `model`
 * picks from the split's pool, with their true classes. */
cbl_status cbl_bench_add_picks(cbl_bench *bench, const cbl_bench_run *run, const cbl_bench_step *split,
                               const cbl_bench_step *model, cbl_bench_step *labels, cbl_error *err);
