/* The purest pixels of a cube: the corners of the simplex that holds its mixtures. Each function fills
 * count x bands `endmembers`, where count is at most the number of bands. */
#pragma once

#include "upscale/methods/unmixing/fusion.h"

/* Vertex component analysis: Nascimento and Bioucas-Dias, IEEE Trans. GRS 43(4), 2005. Each endmember is the
 * pixel furthest along a random direction that is orthogonal to those found. `noisy` forces the projection
 * for a low signal-to-noise ratio. Of several `tries`, the one that spans the largest volume wins. */
cbl_status cbl_vca(double *endmembers, cbl_fusion *f, int count, bool noisy, int tries, cbl_error *err);
/* Alternating volume maximisation: Chan, Ma, Ambikapathi and Chi, IEEE Trans. GRS 49(11), 2011. Each corner
 * in turn becomes the pixel furthest from the opposite face. */
cbl_status cbl_avmax(double *endmembers, cbl_fusion *f, int count, cbl_error *err);
