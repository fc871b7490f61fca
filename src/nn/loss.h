/* Losses. Each returns its value and sets the gradient of `node`, an output of a net in training. */
#pragma once

#include "nn/net.h"

/* The mean absolute and mean squared difference from `target`, which has the output's shape. */
double cbl_loss_l1(cbl_net *net, int node, const float *target);
double cbl_loss_l2(cbl_net *net, int node, const float *target);
/* The mean softmax cross-entropy. Each position has a channel's index, or -1 to take no part. */
double cbl_loss_cross_entropy(cbl_net *net, int node, const int *labels);
/* The mean binary cross-entropy of the sigmoid of each value, against a probability in `target`. */
double cbl_loss_logistic(cbl_net *net, int node, const float *target);
/* Over every pair of positions, whose values lie d apart: half the mean d^2 of those with one label, plus
 * half the mean max(0, 1 - d)^2 of the others (Hadsell, Chopra and LeCun, CVPR 2006). */
double cbl_loss_contrastive(cbl_net *net, int node, const int *labels);
