/* Trains the classifiers of a benchmark. A model's file name is derived from its settings, so runs that need
 * the same model share it. */
#pragma once

#include "benchmark/task.h"

/* Returns the scene that a method's "from" names for pre-training, or NULL if it names none or it is
 * missing. */
cbl_bench_scene *cbl_bench_source_of(const cbl_bench *bench, const json_t *method);
/* Checks a method's options, and those of its "from". */
cbl_status cbl_bench_check_classifier(cbl_bench *bench, const json_t *method, cbl_error *err);
/* Trains the run's method on the first output of `labels`, and before that the model that it starts from. */
cbl_status cbl_bench_train_classifier(cbl_bench *bench, const cbl_bench_run *run,
                                      const cbl_bench_step *labels, cbl_bench_step *model, cbl_error *err);
