/* A plan for validation: which labels each fold holds out, and which of the others it may train on. */
#pragma once

#include "labels/ground_labels.h"

enum { CBL_MAX_FOLDS = 5, CBL_NO_FOLD = -1 };

/* From the most demanding. Blocks are cut from regions, so they lie on both sides of a fold. */
typedef enum { CBL_HOLD_CUBES, CBL_HOLD_REGIONS, CBL_HOLD_BLOCKS, CBL_HOLD_PIXELS } cbl_hold;

/* Whether held-out labels can lie in the same region as training labels, which overstates the accuracy. */
static inline bool cbl_hold_is_optimistic(cbl_hold held_out)
{
    return held_out == CBL_HOLD_BLOCKS || held_out == CBL_HOLD_PIXELS;
}

typedef struct {
    bool random; /* single pixels, without regard to where they lie */
    int folds;   /* at most */
    int margin;  /* the method's */
} cbl_fold_rule;

/* What is planned for one label. */
typedef struct {
    int patch;      /* see labels/regions.h */
    int unit;       /* the labels that are held out with it, or for single pixels, that err with it */
    int8_t fold;    /* the one that holds it out, or CBL_NO_FOLD */
    uint8_t barred; /* a bit for each fold that must not train on it */
} cbl_role;

typedef struct {
    cbl_hold held_out;
    int count; /* 0 when nothing can be held out */
    int buffer, units;
    cbl_role *roles;    /* for the labels of all the cubes in turn */
    int *class_regions; /* for each class, the independent units that it lies in */
} cbl_folds;

/* Holds out the most demanding kind of unit that can judge half of the classes. The result belongs to `pool`.
 */
cbl_status cbl_folds_plan(cbl_folds *folds, cbl_pool *pool, const cbl_sites *sites, cbl_fold_rule rule,
                          int seed, cbl_error *err);
