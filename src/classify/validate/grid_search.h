/* Tuning by five-fold cross-validation, which holds out the samples' groups whole. The settings form a grid:
 * each row needs its own fit, and the columns are a path that one fit covers cheaply. */
#pragma once

#include "base/job.h"
#include "classify/samples/samples.h"

typedef struct {
    int row, col;
} cbl_grid_point;

/* What the `score` callback is given: one row of the grid on one fold. `train` may lack some classes. */
typedef struct {
    int row;
    cbl_samples train, test;
    float *scores;     /* to fill: columns x test samples x classes, on the scale of cbl_brier_loss */
    cbl_pool *scratch; /* lives for this fit */
} cbl_search_fold;

typedef struct {
    const cbl_job *job;
    const char *subject; /* what is being tuned, for messages, such as "the penalty" */
    int rows, cols;
    size_t max_samples; /* a larger set is subsampled */
    double deadline;    /* by cbl_now; past it, the best so far stands */
    cbl_status (*score)(const void *context, const cbl_search_fold *fold, cbl_error *err);
    const void *context;
} cbl_search;

/* Starts at `best`, and moves it from row to row while the loss falls. If no sample can be held out,
 * `best` stays as it is. */
cbl_status cbl_search_grid(cbl_grid_point *best, const cbl_search *search, const cbl_samples *samples,
                           cbl_error *err);
