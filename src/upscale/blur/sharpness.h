/* Compares blurs of any shape by how much of the finest detail they pass, which is that at the small grid's
 * Nyquist frequency. */
#pragma once

#include "imaging/resample.h"

/* The variance of the Gaussian that passes as much as `blur`, in the small grid's pixels. */
double cbl_blur_variance(const cbl_filter *blur);
/* The filter on the fine grid that adds such a variance to a blur. It changes nothing unless that is
 * positive. */
cbl_filter cbl_softening(double variance, int scale);
