/* Training and voting on pairs of pixels, for cnn-ppf. The graph takes a pair as 2 rows, with a column for
 * each feature. It gives a score for each class that the two may share, and a last score for their being
 * of different classes. */
#pragma once

#include "classify/methods/networks/common/network.h"

typedef enum {
    CBL_VOTE_WEIGHTED, /* each pair adds its probabilities */
    CBL_VOTE_MAJORITY, /* each pair adds 1 to its best class, and the probabilities break ties */
} cbl_vote;

/* Trains on pairs of the samples' centres. Sets the recipe's `input`, `outputs` and `draw`. */
cbl_status cbl_fit_pairs(cbl_fit *fit, cbl_network_recipe recipe, cbl_error *err);
/* Pairs a patch's centre with each of its pixels that has data, itself included, and lets the pairs vote. */
cbl_status cbl_open_pairs(cbl_predictor **predictor, const cbl_prediction *prediction, cbl_vote vote,
                          cbl_error *err);
