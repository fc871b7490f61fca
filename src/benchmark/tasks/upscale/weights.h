/* The weights of an upscaler in a benchmark: shipped, the user's own, or trained on the other scenes. */
#pragma once

#include "benchmark/task.h"

extern const cbl_key cbl_training_keys[];

/* All members are NULL for a method that does not learn. */
typedef struct {
    const char *path; /* NULL for shipped weights */
    json_t *identity; /* identifies the weights in the settings of the steps that use them */
    json_t *facts;    /* for the run: "parameters" and "training_data" */
} cbl_bench_weights;

/* Finds or trains the weights for a run. `method` is the method's description, and `degradation` has the
 * scale, blur and SNR to train for. It adds a warning if the weights were trained on the run's scene, or
 * learned nothing. */
cbl_status cbl_bench_find_weights(cbl_bench *bench, const cbl_bench_run *run, const json_t *method,
                                  const json_t *degradation, cbl_bench_weights *weights, cbl_error *err);
