/* Labelled pixels with their features. They are gathered once, and subsets share the features. */
#pragma once

#include "classify/samples/patches.h"

typedef struct {
    int cube, row, col; /* `cube` is an index into the scenes that were gathered */
    /* This block holds the pixel and, as far as memory allows, those within the method's `score_reach` of
     * it. */
    const cbl_feature_block *block;
} cbl_place;

typedef struct {
    cbl_patches patches;
    int class_count;         /* in a fit, at least 2, and each class occurs */
    const int *classes;      /* for each patch, an index into the model's classes */
    const cbl_place *places; /* for each patch */
    /* For each patch, the number of its group, counted from 0. A group is a polygon, a connected region or
     * a tile of labels, which tuning must hold out as a whole. With NULL, each patch is a group of its
     * own. */
    const int *groups;
} cbl_samples;

/* The samples at `indices`, in that order. Their class and group numbers stay as they are. */
cbl_status cbl_samples_select(cbl_samples *subset, cbl_pool *pool, const cbl_samples *samples,
                              const size_t *indices, size_t count, cbl_error *err);
/* A random subsample of about `max_count` samples, sorted by class; see cbl_subsample_by_class. It belongs to
 * `pool`. */
cbl_status cbl_samples_subsample(cbl_samples *subset, cbl_pool *pool, const cbl_samples *samples,
                                 size_t max_count, int seed, cbl_error *err);
