/* The gain of each upscaler in the recipe's main score, over the method that its entry names as "against". */
#pragma once

#include "benchmark/task.h"

void cbl_add_upscale_gain(cbl_bench *bench, json_t *result, const cbl_run_group *group);
/* `results` has each method in the first case, then each in the second, and so on. It adds no table unless
 * some method has a gain. */
void cbl_tabulate_upscale_gains(cbl_table_builder *tables, const json_t *results);
