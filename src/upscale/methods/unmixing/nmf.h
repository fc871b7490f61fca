/* Non-negative factorisation V ~ H W, with a row of abundances H for each pixel and the endmembers in the
 * rows of W, by the multiplicative updates of Lee and Seung (NeurIPS 2000). No update raises
 *
 *     |V - H W|^2 + delta^2 |1 - H 1|^2,
 *
 * whose second term draws each pixel's abundances towards a sum of 1. */
#pragma once

#include "upscale/methods/unmixing/algebra.h"

typedef struct {
    const cbl_job *job;
    const cbl_tile *v;
    cbl_tile h;
    double *w, delta;
    double *gram, *numerator, *denominator; /* scratch */
} cbl_nmf;

/* H and W start as zeros. */
cbl_status cbl_nmf_start(cbl_nmf *n, cbl_pool *pool, const cbl_job *job, const cbl_tile *v, int count,
                         double delta, cbl_error *err);
/* H <- H (V W') / (H W W') and W <- W (H' V) / (H' H W), entry by entry, that many times. */
cbl_status cbl_nmf_update_abundances(cbl_nmf *n, int times, cbl_error *err);
cbl_status cbl_nmf_update_endmembers(cbl_nmf *n, int times, cbl_error *err);
