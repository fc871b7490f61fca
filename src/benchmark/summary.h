/* Averages a benchmark's runs, and arranges the results in tables and plots. */
#pragma once

#include "benchmark/task.h"

/* Returns the result of cbl_benchmark, which docs/benchmark.md describes. */
json_t *cbl_bench_summarise(cbl_bench *bench);
