/* Blocks of layers that several classifying networks use. Each adds nodes after `x`, and returns the last. */
#pragma once

#include "nn/layers.h"

/* A square convolution that is padded by size / 2, and batch norm. */
int cbl_conv_norm(cbl_graph *graph, const char *name, int x, int maps, int size, int stride);
/* Batch norm and ReLU. The batch norm is named after the layer `x`. */
int cbl_norm_relu(cbl_graph *graph, int x);

/* The layers of Chen, Jiang, Li, Jia and Ghamisi, IEEE TGRS 54(10), 2016, which were made for 27 x 27
 * patches: conv 4 x 4, pool 2, conv 5 x 5, pool 2, conv 4 x 4.
 * The convolutions have `maps`, twice as many and four times as many outputs. Each is followed by batch
 * norm and ReLU, and dropout ends each stage. If `depth` is not 0, x is a volume of rows x columns x
 * bands, and each kernel spans that many bands. On a smaller patch, a kernel is cut to what is left. */
int cbl_pooled_layers(cbl_graph *graph, int x, int maps, int depth, double dropout);
