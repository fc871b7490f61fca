/* The tables of a benchmark of classifiers. */
#pragma once

#include "benchmark/run_group.h"
#include "benchmark/table_builder.h"

/* `class` is an object with an "id". These return the key under which a run holds the class's accuracy, and
 * the class's name for tables and legends. */
const char *cbl_class_key(cbl_bench *bench, const json_t *class);
const char *cbl_bench_class_name(cbl_bench *bench, const cbl_bench_scene *scene, const json_t *class);

/* These implement add_facts, add_tables and add_overview of cbl_bench_task. */
void cbl_add_classify_facts(cbl_bench *bench, json_t *result, const cbl_run_group *group);
void cbl_tabulate_classify_case(cbl_table_builder *tables, const char *case_name, const json_t *results);
void cbl_tabulate_classify_overview(cbl_table_builder *tables, const json_t *results);
