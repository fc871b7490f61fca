/* The folds on which a method cross-validates its own settings. They keep the samples' groups whole, so that
 * a setting is never tested beside the pixels that trained it. */
#pragma once

#include "classify/samples/samples.h"

enum { CBL_TUNING_FOLDS = 5, CBL_NEVER_TESTED = -1 };

/* Fills `fold_of` with the fold that tests each sample. Groups stay whole, and each class is spread evenly
 * over the folds. A group that holds nearly all of a class cannot be tested: those samples get
 * CBL_NEVER_TESTED, and every fold trains on them. If most classes lie in one group each, such groups are
 * halved first. */
cbl_status cbl_assign_tuning_folds(int *fold_of, const cbl_samples *samples, int seed, cbl_error *err);

typedef struct {
    cbl_samples train, test;                    /* `train` may lack some classes, and `test` may be empty */
    const size_t *train_indices, *test_indices; /* into the subsample, in rising order */
    size_t first;                               /* how many samples the earlier folds test */
} cbl_tuning_fold;

typedef struct {
    cbl_samples samples; /* the subsample that the folds divide */
    cbl_tuning_fold items[CBL_TUNING_FOLDS];
    size_t tested; /* samples in all the test sets */
    int *truth;    /* their classes, fold after fold */
} cbl_tuning_folds;

/* Takes a subsample of about `max_samples`, and divides it into folds. The result belongs to `pool`. */
cbl_status cbl_tuning_folds_new(cbl_tuning_folds *folds, cbl_pool *pool, const cbl_samples *samples,
                                size_t max_samples, int seed, cbl_error *err);
