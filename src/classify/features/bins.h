/* Averages neighbouring bands of very long spectra, for the fits whose cost grows with the cube of the bands.
 * Saved models depend on the rule. */
#pragma once

#include "classify/samples/samples.h"
#include "imaging/nuisance.h"

enum { CBL_MAX_BINS = 256 };

static inline int cbl_bin_count(int bands)
{
    return bands < CBL_MAX_BINS ? bands : CBL_MAX_BINS;
}

/* Fills cbl_bin_count(bands) bins. */
void cbl_bin_spectrum(float *bins, const float *spectrum, int bands);
/* The same, less `offsets`. */
void cbl_bin_and_centre(float *bins, const float *spectrum, int bands, const float *offsets);
/* As cbl_bin_spectrum, for each row of a nuisance, and for each of the samples of side 1. The copies belong
 * to `pool`. */
cbl_status cbl_bin_nuisance(cbl_nuisance *nuisance, cbl_pool *pool, int bands, cbl_error *err);
cbl_status cbl_bin_samples(cbl_samples *samples, cbl_pool *pool, cbl_error *err);
