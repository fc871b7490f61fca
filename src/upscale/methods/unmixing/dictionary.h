/* The dictionary of NSSR: non-negative atoms D, of norm 1 at most, that minimise |X - B D|^2 + lambda |B|_1
 * over codes B >= 0. ADMM finds the codes, and block coordinate descent the atoms, in turn. */
#pragma once

#include "upscale/methods/unmixing/fusion.h"

enum { CBL_MAX_DICTIONARY_PIXELS = 4096 }; /* a larger cube is sampled */

/* Fills count x bands `atoms`, where count is at most the cube's pixels. Reports progress up to `share`. */
cbl_status cbl_learn_dictionary(double *atoms, cbl_fusion *f, int count, double share, cbl_error *err);
