/* What batch normalisation's rules share with its arithmetic. */
#pragma once

/* The places of its parameters in a node. */
enum { CBL_NORM_SCALE, CBL_NORM_SHIFT, CBL_NORM_MEAN, CBL_NORM_VARIANCE };

/* Both are PyTorch's defaults. The momentum is the weight of each batch in the running averages. */
#define CBL_NORM_EPSILON 1e-5
#define CBL_NORM_MOMENTUM 0.1
