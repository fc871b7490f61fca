/* A plan for validation: which labels each fold holds out, and which of the others it may train on. */
#pragma once

#include "labels/ground_labels.h"

enum { CBL_MAX_FOLDS = 5, CBL_NO_FOLD = -1 };

/* The kinds of unit that can be held out, from the strictest test to the most lenient. Blocks are cut from
 * regions, so one region can be partly held out and partly trained on. */
typedef enum { CBL_HOLD_CUBES, CBL_HOLD_REGIONS, CBL_HOLD_BLOCKS, CBL_HOLD_PIXELS } cbl_holdout_kind;

/* Whether held-out labels can lie in the same region as training labels, which overstates the accuracy. */
static inline bool cbl_holdout_is_optimistic(cbl_holdout_kind held_out)
{
    return held_out == CBL_HOLD_BLOCKS || held_out == CBL_HOLD_PIXELS;
}

typedef struct {
    bool random; /* hold out single pixels, wherever they lie */
    int folds;   /* the maximum */
    int margin;  /* how far the method looks around a pixel */
} cbl_fold_rule;

/* What is planned for one label. */
typedef struct {
    int blob;         /* its connected component; see labels/regions.h */
    int unit;         /* the group that it is held out with; for single pixels, its region */
    int8_t fold;      /* the one that holds it out, or CBL_NO_FOLD */
    uint8_t excluded; /* a bit for each fold that must not train on it */
} cbl_fold_assignment;

typedef struct {
    cbl_holdout_kind held_out;
    int count;  /* of folds; 0 when nothing can be held out */
    int buffer; /* a fold does not train on labels within this many pixels of those that it holds out */
    int units;
    bool are_rows; /* the labels are the rows of a table, and have no place on the ground */
    cbl_fold_assignment *assignments; /* for each label, cube after cube */
    int *class_regions;               /* for each class, the independent units that it lies in */
} cbl_folds;

/* Holds out the strictest kind of unit that lets at least half of the classes be tested. The result
 * belongs to `pool`. */
cbl_status cbl_folds_plan(cbl_folds *folds, cbl_pool *pool, const cbl_ground_labels *ground,
                          cbl_fold_rule rule, int seed, cbl_error *err);
