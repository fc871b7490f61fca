/* PAIRS.csv: a list of cubes, each with its labels. */
#pragma once

#include "base/job.h"

/* Relative paths have been made to start at the list's folder. The last three may be NULL. */
typedef struct {
    int line;
    const char *image, *labels, *dark, *white, *mask;
} cbl_pair;

typedef struct {
    int count; /* at least 1 */
    cbl_pair *items;
} cbl_pair_list;

/* The result belongs to the job. */
cbl_status cbl_read_pairs(cbl_pair_list *pairs, cbl_job *job, const char *path, cbl_error *err);
