/* The prior of `regress`: the sharp components that `eigen` makes from the cube alone. */
#pragma once

#include "upscale/unguided.h"

typedef struct {
    cbl_unguided eigen;
    cbl_upscale_context ctx; /* eigen's own, with its margin and its memory */
    cbl_sct sct;             /* for the components that the network leaves out */
    int margin;
} cbl_prior;

/* Call after the first pass. The prior will have the first `count` components. `pool` must outlast it. Close
 * it even after a failure. */
cbl_status cbl_prior_open(cbl_prior *prior, cbl_pool *pool, const cbl_upscale_context *ctx, cbl_source *cube,
                          int count, cbl_error *err);
/* Fills the window of `fine`, which covers whole pixels of `small`. That includes the margin, as far as the
 * cube does. */
cbl_status cbl_prior_enlarge(const cbl_prior *prior, const cbl_tile *small, cbl_tile *fine, cbl_error *err);
void cbl_prior_close(cbl_prior *prior);
