/* A forest of decision trees, on patches of side 1. A class's score is the share of the trees that vote for
 * it. */
#pragma once

#include "base/random.h"
#include "classify/method.h"

enum { CBL_LEAF = -1 };

/* A pixel goes on to node `next` where its feature is at most the threshold, and otherwise to the one after
 * that. In a leaf, `next` is the class. */
typedef struct {
    int32_t feature, next;
    float threshold;
} cbl_tree_node;

/* Grows trees one at a time, on one thread. */
typedef struct cbl_tree_builder cbl_tree_builder;

/* Transposes the patches to channels x count, so that each feature is contiguous. NULL when out of memory. */
float *cbl_feature_columns(cbl_pool *pool, const cbl_patches *patches);
/* For each sample: the working memory of a builder, and the maximum number of nodes in a tree. */
enum { CBL_TREE_BUILDER_BYTES = 64, CBL_NODES_PER_SAMPLE = 2 };
/* NULL when out of memory. */
cbl_tree_builder *cbl_tree_builder_new(cbl_pool *pool, const cbl_samples *samples, const float *columns);
/* Grows a tree from a bootstrap sample, until its leaves are pure. Each split is the one that lowers the Gini
 * impurity most, among `tries` random features that vary. The root is node 0. Returns the number of nodes. */
int cbl_grow_tree(cbl_tree_node *nodes, cbl_tree_builder *builder, int tries, cbl_random random);

/* Adds as many of `*trees` to the model as time and memory allow, and sets `*trees` to their number. */
cbl_status cbl_forest_fit(cbl_fit *fit, int *trees, int tries, double deadline, cbl_error *err);
cbl_status cbl_forest_open(cbl_predictor **predictor, const cbl_prediction *prediction, cbl_error *err);
