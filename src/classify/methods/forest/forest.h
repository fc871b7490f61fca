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
typedef struct cbl_grower cbl_grower;

/* The samples' features, one after another. NULL when out of memory. */
float *cbl_feature_columns(cbl_pool *pool, const cbl_patches *patches);
/* For each sample: the working memory of a grower, and the most nodes of a tree. */
enum { CBL_GROWER_BYTES = 64, CBL_NODES_A_SAMPLE = 2 };
/* NULL when out of memory. */
cbl_grower *cbl_grower_new(cbl_pool *pool, const cbl_samples *samples, const float *columns);
/* From a bootstrap sample, until its leaves are pure. Each split is the one that lowers the Gini impurity
 * most, among `tries` random features that vary. The root is node 0. Returns the number of nodes. */
int cbl_grow_tree(cbl_tree_node *nodes, cbl_grower *grower, int tries, cbl_random random);

/* Adds as many of `*trees` to the model as time and memory allow, and counts them. */
cbl_status cbl_forest_fit(cbl_fit *fit, int *trees, int tries, double deadline, cbl_error *err);
cbl_status cbl_forest_open(cbl_predictor **predictor, const cbl_prediction *prediction, cbl_error *err);
