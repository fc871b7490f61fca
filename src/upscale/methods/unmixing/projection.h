/* Steps that draw an estimate on the fine grid towards what was observed. */
#pragma once

#include "upscale/methods/unmixing/fusion.h"

/* Alternating back-projection: Z += R+ (Y - R Z), and then SCT. One acts on spectra and the other on bands,
 * so they commute, and the first round reaches the limit of the articles' iteration. */
cbl_status cbl_back_project(cbl_fusion *f, cbl_error *err);

/* For the proximal step of a small image x, in which each band w of a fine one becomes
 *
 *     argmin |Dn z - x|^2 + weight |z - w|^2 = w + Dn' (weight + Dn Dn')^-1 (x - Dn w).
 *
 * Conjugate gradients solve that on the small grid. */
typedef struct {
    const cbl_job *job;
    cbl_filter down, up, round_trip; /* Dn, Dn' and Dn Dn' */
    cbl_tile solution, residual, direction, image;
    double *squares, *steps; /* for each band */
} cbl_proximal;

cbl_status cbl_proximal_start(cbl_proximal *p, cbl_fusion *f, int bands, cbl_error *err);
cbl_status cbl_proximal_step(cbl_proximal *p, cbl_tile *w, const cbl_tile *x, const double *weights,
                             cbl_error *err);
