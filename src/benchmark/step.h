/* A step is a unit of a benchmark's work, such as training one model. Its record, NAME.json, holds its
 * settings and its result, and is written last. A later run finds the record and skips the work. */
#pragma once

#include "benchmark/bench.h"

typedef struct cbl_bench_step cbl_bench_step;
struct cbl_bench_step {
    const char *name;       /* a path in the benchmark's folder; missing subfolders are created */
    json_t *settings;       /* everything that decides the result, with the settings of earlier steps */
    const char *outputs[3]; /* its files, or NULL; the step is redone if one is missing */
    bool always;            /* redo the step even if it has a record */
    cbl_status (*make)(cbl_bench *bench, cbl_bench_step *step, cbl_error *err); /* sets the result */
    const void *context;
    json_t *result;
};
/* Sets the step's result from its record, or else makes the step and writes the record. Fails with
 * CBL_ERR_OUTPUT if the record has other settings, unless the job may overwrite. */
cbl_status cbl_bench_run_step(cbl_bench *bench, cbl_bench_step *step, cbl_error *err);
