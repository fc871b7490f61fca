/* The prior of `regress`: the sharp components that `eigen` makes from the cube alone. */
#pragma once

#include "upscale/methods/eigen/network.h"
#include "upscale/unguided.h"

typedef struct {
    cbl_unguided eigen;
    cbl_upscale_context ctx; /* eigen's own */
    cbl_eigen_network network;
    cbl_sct sct; /* for the components that the network leaves out */
    int count;   /* of the components */
    int margin;  /* beyond which the cube hardly changes a pixel */
} cbl_prior;

/* Call after the first pass. The prior will have the first `count` components. `pool` must outlast it. Close
 * it even after a failure. */
cbl_status cbl_prior_open(cbl_prior *prior, cbl_pool *pool, const cbl_upscale_context *ctx, int count,
                          cbl_error *err);
/* Fills the windows of two tiles on the fine grid: `fine` with the prior, and `mixed` with the prior times a
 * packed matrix. The second window holds the first. `small` includes their margin, as far as the cube does.
 */
cbl_status cbl_prior_enlarge(cbl_prior *prior, const cbl_tile *small, cbl_tile *fine, const float *matrix,
                             cbl_tile *mixed, cbl_error *err);
/* The memory of that, where `mixed` is `margin` wider than the core. Those two tiles take `tile_bytes`, and
 * are not touched until the network has run. */
double cbl_prior_bytes(const cbl_prior *prior, cbl_tile_size size, int margin, double tile_bytes);
void cbl_prior_close(cbl_prior *prior);
