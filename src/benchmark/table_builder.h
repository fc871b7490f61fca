/* What the tables of every kind of benchmark are made with. */
#pragma once

#include "benchmark/bench.h"
#include "report/page.h"

/* The runs of one method in one case: each scene of the first run, then each of the second, and so on. */
typedef struct {
    json_t *runs;
    int scenes, repeats, failures;
} cbl_run_group;

cbl_run_group cbl_group_runs(cbl_bench *bench, const char *case_name, const char *method);
/* These are NaN unless every run has the fact, as a mean over fewer could not be compared with the others. */
double cbl_group_mean(const cbl_run_group *group, const char *key);
double cbl_mean_of_scene(const cbl_run_group *group, const char *key, int scene);
double cbl_mean_of_repeat(const cbl_run_group *group, const char *key, int repeat);
/* Of the repeats' means over the scenes; NaN for a single one. */
double cbl_group_deviation(const cbl_run_group *group, const char *key);
double cbl_group_most(const cbl_run_group *group, const char *key);
/* That of the first run that has it, or NULL. */
const char *cbl_group_text(const cbl_run_group *group, const char *key);

void cbl_bench_set_real(cbl_bench *bench, json_t *object, const char *key, double value);

/* A list of {title, rows}, where the rows are lists of texts and the first is the heading. */
typedef struct {
    cbl_bench *bench;
    json_t *list;
    cbl_page words; /* only its pool, for report/words.h */
    json_t *rows;   /* of the last table */
} cbl_tables;

void cbl_start_table(cbl_tables *tables, const char *title);
/* Each adds a cell. The first row brings the headings, which the others need not give. */
void cbl_start_row(cbl_tables *tables, const char *heading, const char *text);
void cbl_put_cell(cbl_tables *tables, const char *heading, const char *text);
/* The mean, and the deviation unless it is NaN. */
const char *cbl_say_spread(cbl_tables *tables, double mean, double deviation, int decimals);
/* The method of a row of results, and what is wrong with its figures. */
const char *cbl_say_method(cbl_tables *tables, const json_t *result);
