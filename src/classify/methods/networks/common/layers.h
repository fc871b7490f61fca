/* The layers of Chen, Jiang, Li, Jia and Ghamisi, IEEE TGRS 54(10), 2016, which were made for 27 x 27
 * patches: conv 4 x 4, pool 2, conv 5 x 5, pool 2, conv 4 x 4. */
#pragma once

#include "nn/graph.h"

/* The convolutions have `maps`, twice and four times as many, batch norm and ReLU, and dropout ends each
 * stage. With a `depth`, x is a volume of rows x columns x bands, and each kernel spans that many bands. A
 * kernel is cut to what is left of a smaller patch. */
int cbl_pooled_layers(cbl_graph *graph, int x, int maps, int depth, double dropout);
