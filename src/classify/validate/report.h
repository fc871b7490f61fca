/* What validation found, as the record that docs/validation.md describes. */
#pragma once

#include "base/json.h"
#include "labels/folds.h"

/* A held-out pixel. Its classes are indices. */
typedef struct {
    int truth, given, unit;
} cbl_holdout_prediction;

typedef struct {
    const cbl_folds *plan;
    const cbl_classes *classes;
    const cbl_holdout_prediction *votes;
    size_t count;
    int folds;        /* that were run */
    bool out_of_time; /* for others */
    int seed;
} cbl_evidence;

/* NULL when out of memory. */
json_t *cbl_verdict(const cbl_evidence *evidence);
