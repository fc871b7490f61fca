/* The weights of an upscaler in a benchmark: shipped, the user's own, or trained on the other scenes. */
#pragma once

#include "benchmark/task.h"

extern const cbl_key cbl_training_keys[];

/* All NULL for a method that does not learn. */
typedef struct {
    const char *path; /* NULL for shipped ones */
    json_t *identity; /* what makes them these weights */
    json_t *facts;    /* for the run: "parameters" and "training_data" */
} cbl_bench_weights;

/* `method` is its description, and `degradation` has the scale, the blur and the snr to train for. Notes
 * weights that have seen the run's scene, or have learned nothing. */
cbl_status cbl_bench_find_weights(cbl_bench *bench, const cbl_bench_run *run, const json_t *method,
                                  const json_t *degradation, cbl_bench_weights *weights, cbl_error *err);
