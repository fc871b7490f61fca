/* Labelled pixels with their features. They are gathered once, and subsets share the features. */
#pragma once

#include "classify/samples/patches.h"

typedef struct {
    int cube, row, col; /* `cube` is an index into the scenes that were gathered */
    /* Holds the pixel and, as far as memory allows, those within the method's `score_reach` of it. */
    const cbl_feature_block *block;
} cbl_place;

typedef struct {
    cbl_patches patches;
    int class_count;         /* in a fit, at least 2, and each class occurs */
    const int *classes;      /* for each patch, an index into the model's classes */
    const cbl_place *places; /* for each patch */
    /* For each patch, a number from 0 that it shares with those that a method's tuning must hold out with
     * it: the labels as they came, in polygons, patches or tiles. With NULL, each patch is alone. */
    const int *groups;
} cbl_samples;

/* The samples at `indices`, in that order. Their class and group numbers stay as they are. */
cbl_status cbl_samples_select(cbl_samples *subset, cbl_pool *pool, const cbl_samples *samples,
                              const size_t *indices, size_t count, cbl_error *err);
/* About `most` samples, as cbl_draw_by_class chooses and sorts them. They belong to `pool`. */
cbl_status cbl_samples_draw(cbl_samples *subset, cbl_pool *pool, const cbl_samples *samples, size_t most,
                            int seed, cbl_error *err);

/* Gives each sample the fold that tests it, so that groups stay whole and every class is spread evenly over
 * the folds. What holds nearly all of a class cannot be tested, and gets -1: every fold trains on it. Where
 * most classes lie in one group each, such groups are halved first. */
cbl_status cbl_samples_deal(int *fold_of, const cbl_samples *samples, int folds, int seed, cbl_error *err);

/* Where samples of side 1 lie. */
typedef struct {
    int channels;
    double *mean;
    double radius; /* the root of the mean squared distance from the mean; 1 where they all coincide */
} cbl_spread;

cbl_status cbl_samples_spread(cbl_spread *spread, cbl_pool *pool, const cbl_samples *samples, cbl_error *err);
