/* A kind of benchmark: one file in tasks/, and one line in tasks/list.h. It makes one run at a time. Recipes,
 * data sets, resuming and tables are the same for all. */
#pragma once

#include "benchmark/schema.h"
#include "benchmark/table_builder.h"

typedef struct {
    const char *key, *label;
    int decimals;
} cbl_bench_metric;

/* One method on one scene, in one of the recipe's cases. */
typedef struct {
    const char *case_name, *method_name;
    json_t *conditions, *method; /* their entries in the recipe */
    const char *external;        /* in place of a method: the folder of the user's own outputs */
    cbl_bench_scene *scene;
    int run, seed; /* the first counts from 1 */
    json_t *facts; /* an object for the task to fill: with each metric, "threads", and what its tables need */
} cbl_bench_run;

struct cbl_bench_task {
    const char *name;
    const cbl_key *keys, *data_keys, *case_keys, *method_keys; /* beside those that every recipe has */
    const cbl_key *published_keys;                             /* beside the metrics; may be NULL */
    const cbl_bench_metric *metrics;                           /* the main one first; ends with {0} */
    const char *const *run_columns; /* the other facts that runs.csv lists; ends with NULL */
    const char *conventions, *timing,
        *repeats;              /* for the notes: what figures and times mean, and how runs differ */
    bool runs_have_own_inputs; /* so an external method is scored on each */
    /* Finds the mistakes in an entry that would otherwise show only when its turn comes. */
    cbl_status (*check_case)(cbl_bench *bench, const json_t *conditions, cbl_error *err);
    cbl_status (*check_method)(cbl_bench *bench, const json_t *method, cbl_error *err);
    /* Once the scenes are found, leaves out the cases and methods that lack their files. May be NULL. */
    cbl_status (*narrow)(cbl_bench *bench, cbl_error *err);
    const char *(*describe_case)(cbl_bench *bench, const json_t *conditions);
    cbl_status (*run)(cbl_bench *bench, const cbl_bench_run *run, cbl_error *err);
    /* Adds to a method's row of results in one case, which has the metrics. */
    void (*add_facts)(cbl_bench *bench, json_t *result, const cbl_run_group *group);
    /* From the results of one case; and from those of all, case by case, which may be NULL. */
    void (*add_tables)(cbl_tables *tables, const char *case_name, const json_t *results);
    void (*add_overview)(cbl_tables *tables, const json_t *results);
    /* Adds pictures of one case and scene, after all runs. */
    cbl_status (*illustrate)(cbl_bench *bench, cbl_page *page, const char *case_name,
                             const cbl_bench_scene *scene, cbl_error *err);
};

#define CBL_BENCH_TASK(name) extern const cbl_bench_task cbl_bench_task_##name;
#include "benchmark/tasks/list.h"
#undef CBL_BENCH_TASK
