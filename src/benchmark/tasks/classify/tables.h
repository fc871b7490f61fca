/* The tables of a benchmark of classifiers. */
#pragma once

#include "benchmark/table_builder.h"

/* `class` is an object with an "id". The first is the fact of a run that holds its accuracy. */
const char *cbl_class_key(cbl_bench *bench, const json_t *class);
const char *cbl_bench_class_name(cbl_bench *bench, const cbl_bench_scene *scene, const json_t *class);

void cbl_add_classify_facts(cbl_bench *bench, json_t *result, const cbl_run_group *group);
void cbl_tabulate_classify_case(cbl_tables *tables, const char *case_name, const json_t *results);
void cbl_tabulate_classify_overview(cbl_tables *tables, const json_t *results);
