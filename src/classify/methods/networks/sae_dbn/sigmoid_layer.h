/* One layer of sigmoid units that learns, without labels, to reconstruct its input. With s the sigmoid:
 *     up(v) = s(v W + a),    down(h) = s(h W' + b).
 * That suits values in [0, 1]. For real values of variance q, down(h) = q (h W' + b) instead. */
#pragma once

#include "base/random.h"
#include "nn/params.h"

typedef struct {
    int rows, visible, hidden;
    float variance;                                 /* q, or 0 for values in [0, 1] */
    cbl_param *weight, *hidden_bias, *visible_bias; /* W, a and b */

    float *packed, *transposed;
    float *v[2], *h[2]; /* buffers for a batch */
} cbl_sigmoid_layer;

/* Allocates the packed weights and the buffers. A failure shows in the pool. */
void cbl_sigmoid_layer_allocate(cbl_sigmoid_layer *layer, cbl_pool *pool);

/* Both take `rows` x `visible` values, add the mean gradient to the parameters', and return the mean squared
 * difference between the values and their reconstruction. */

/* As an auto-encoder with tied weights, which gives back `v` from a copy with a share `noise` of it zeroed
 * and the rest scaled up to match.
 * The loss is the binary cross-entropy or, for real values, |down(up(v)) - v|^2 / 2q. */
double cbl_autoencoder_gradient(const cbl_sigmoid_layer *layer, const float *v, double noise,
                                cbl_random *random);
/* As a restricted Boltzmann machine, by one step of contrastive divergence. With p = up(v), h drawn from p,
 * u = down(h) and r = up(u), the gradients are u'r - v'p for W, r - p for a, and u - v for b. */
double cbl_rbm_gradient(const cbl_sigmoid_layer *layer, const float *v, cbl_random *random);
