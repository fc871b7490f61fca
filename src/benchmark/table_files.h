/* Writes a benchmark's tables as CSV and Markdown. */
#pragma once

#include "benchmark/bench.h"

/* Writes runs.csv, results.csv and results.md. `summary` comes from cbl_bench_summarise. */
cbl_status cbl_bench_write_tables(cbl_bench *bench, const json_t *summary, cbl_error *err);
