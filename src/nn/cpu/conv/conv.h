/* The ways to compute a convolution. ops/conv.c chooses one for each layer, and does what they share. */
#pragma once

#include "nn/layers.h"
#include "nn/op.h"

/* One compiled convolution. */
typedef struct {
    const cbl_step *step;
    const cbl_kernels *kernels; /* at the layer's precision */
    cbl_sliding kernel;
    cbl_tensor x, y, dy;
    cbl_gradient dx;
    const float *bias;
    const float *packed[2]; /* for forward, and transposed for the input's gradient */
    void *state;            /* the algorithm's */
    bool is_unshared;       /* the calling thread does all of it; only for the direct algorithm */
} cbl_convolution;

typedef struct {
    const char *name;
    /* Whether it can do this layer, and is expected to be faster: by shapes alone, so that runs repeat.
     * NULL for the one that can do any. */
    bool (*suits)(const cbl_convolution *conv);
    /* Allocates the state, and returns the floats of scratch that each thread needs. */
    size_t (*prepare)(cbl_convolution *conv, cbl_pool *pool);
    /* `weights` is taps x inputs x maps. How they are packed depends on nothing else. */
    size_t (*packed_size)(const cbl_convolution *conv, bool transposed);
    void (*pack)(const cbl_convolution *conv, const float *weights, bool transposed, float *packed);
    /* Every thread calls the rest, and does its share. Forward applies the bias, residual and ReLU. */
    void (*forward)(const cbl_convolution *conv);
    void (*input_gradient)(const cbl_convolution *conv);
    /* Adds this thread's part of the weights' gradient to `sums`. */
    void (*weight_gradient)(const cbl_convolution *conv, float *sums);
} cbl_conv_algorithm;

extern const cbl_conv_algorithm cbl_conv_winograd, cbl_conv_joined, cbl_conv_direct;

/* The most samples, up to about that many positions, that divide the batch evenly. */
int cbl_conv_group_size(cbl_shape y, size_t positions);

/* The rest is for the ops. */

enum { CBL_WEIGHT, CBL_BIAS };

/* Those of the precision that suits a layer. */
const cbl_kernels *cbl_conv_kernels(const cbl_step *step, int inputs);
/* The floats that the parameters' gradients need, at the end of each thread's scratch. */
size_t cbl_conv_sums_size(const cbl_step *step);
/* Takes dy back through what is fused, and sums it for the bias. Returns where this thread sums the weights'.
 */
float *cbl_conv_start_sums(const cbl_step *step);
/* Adds the threads' sums to the gradients, in a fixed order, so that runs repeat. */
void cbl_conv_gather_sums(const cbl_step *step);
