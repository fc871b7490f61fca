/* Adds each upscaler's time, memory, size and training data to a benchmark's results and tables. */
#pragma once

#include "benchmark/run_group.h"
#include "benchmark/table_builder.h"

void cbl_add_upscale_costs(cbl_bench *bench, json_t *result, const cbl_run_group *group);
void cbl_tabulate_upscale_costs(cbl_table_builder *tables, const json_t *results);
