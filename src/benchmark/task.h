/* The interface of a kind of benchmark, which has one folder in tasks/ and one line in tasks/list.h. A task
 * only makes single runs and adds its own tables. Recipes, data sets and resuming are shared by all tasks. */
#pragma once

#include "benchmark/run_group.h"
#include "benchmark/schema.h"
#include "benchmark/step.h"
#include "benchmark/table_builder.h"

/* One method on one scene, in one of the recipe's cases. */
typedef struct {
    const char *case_name, *method_name;
    json_t *conditions, *method; /* their entries in the recipe */
    const char *external;        /* the folder of the user's own outputs, or NULL for a method */
    cbl_bench_scene *scene;
    int run, seed; /* `run` counts from 1 */
    json_t *facts; /* the task adds each metric, "threads", and whatever its tables need */
} cbl_bench_run;

struct cbl_bench_task {
    const char *name;
    const cbl_key *keys, *data_keys, *case_keys, *method_keys; /* beside those that every recipe has */
    const cbl_key *published_keys;                             /* beside the metrics; may be NULL */
    const cbl_bench_metric *metrics;                           /* the usual main one first; ends with {0} */
    const char *const *run_columns; /* the other facts that runs.csv lists; ends with NULL */
    /* Texts for the notes: what the scores mean, what the times include, and how the repeats differ. */
    const char *conventions, *timing, *repeats;
    bool runs_have_own_inputs; /* if so, an external method needs an output for each repeat */
    /* These check an entry of the recipe, so that a mistake shows before any run starts. */
    cbl_status (*check_case)(cbl_bench *bench, const json_t *conditions, cbl_error *err);
    cbl_status (*check_method)(cbl_bench *bench, const json_t *method, cbl_error *err);
    /* Drops the cases and methods whose files were not found. May be NULL. */
    cbl_status (*drop_unavailable)(cbl_bench *bench, cbl_error *err);
    const char *(*describe_case)(cbl_bench *bench, const json_t *conditions);
    cbl_status (*run)(cbl_bench *bench, const cbl_bench_run *run, cbl_error *err);
    /* Adds the task's own facts to one method's results in one case, which already hold the metrics. */
    void (*add_facts)(cbl_bench *bench, json_t *result, const cbl_run_group *group);
    /* These add tables from the results of one case, and from those of all cases. */
    void (*add_tables)(cbl_table_builder *tables, const char *case_name, const json_t *results);
    void (*add_overview)(cbl_table_builder *tables, const json_t *results);
    /* Adds pictures of one case and scene, after all runs. */
    cbl_status (*illustrate)(cbl_bench *bench, cbl_page *page, const char *case_name,
                             const cbl_bench_scene *scene, cbl_error *err);
};

#define CBL_BENCH_TASK(name) extern const cbl_bench_task cbl_bench_task_##name;
#include "benchmark/tasks/list.h"
#undef CBL_BENCH_TASK
