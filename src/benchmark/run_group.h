/* Statistics over the runs of one method in one case. Each run is a JSON object of facts, such as "psnr". */
#pragma once

#include "benchmark/bench.h"

/* The runs are ordered by repeat, and within each repeat by scene. */
typedef struct {
    json_t *runs;
    int scenes, repeats, failures;
} cbl_run_group;

cbl_run_group cbl_group_runs(cbl_bench *bench, const char *case_name, const char *method);
/* A mean is NaN unless every run has the fact, because a mean over fewer runs could not be compared with
 * those of other methods. */
double cbl_group_mean(const cbl_run_group *group, const char *key);
double cbl_mean_of_scene(const cbl_run_group *group, const char *key, int scene);
double cbl_mean_of_repeat(const cbl_run_group *group, const char *key, int repeat);
/* The standard deviation of the repeats' means over the scenes. It is NaN for a single repeat. */
double cbl_group_deviation(const cbl_run_group *group, const char *key);
double cbl_group_max(const cbl_run_group *group, const char *key);
/* Returns the text from the first run that has it, or NULL. */
const char *cbl_group_text(const cbl_run_group *group, const char *key);

/* Whether the pictures of this case and scene show `run`. They show each method's first run, unless it
 * failed. */
bool cbl_run_is_illustrated(const json_t *run, const char *case_name, const cbl_bench_scene *scene);
