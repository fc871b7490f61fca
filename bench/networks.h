/* What the benchmarks do to a network. */
#pragma once

#include "nn/graph.h"

/* Adds seeded noise to every parameter, so that no layer is zero and no batch norm is neutral. */
void bench_perturb(cbl_params *params, uint64_t seed);
/* The multiply-adds of one sample's forward pass, if every convolution were direct. */
double bench_multiply_adds(const cbl_graph *graph);
