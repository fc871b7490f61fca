/* Where a cube's header gives slightly other wavelengths than a model's, its mean spectrum tells whether the
 * bands have really moved, and how to correct them after resampling. */
#pragma once

#include "cube/source.h"

/* A band of the model. A zeroed one is left out. */
typedef struct {
    double wavelength, mean; /* in training */
    /* These describe the two bands of the cube that it is resampled from, the nearer first. */
    double weights[2], cube_wavelengths[2], cube_means[2];
} cbl_shifted_band;

typedef struct {
    const cbl_shifted_band *bands; /* in their stored order */
    int count;
    double widest_step; /* between bands that are neighbours, in nm */
} cbl_shift;

/* Whether the bands have not moved, although the header says so. False where the spectra cannot tell. */
bool cbl_shift_is_only_in_header(const cbl_shift *shift);
/* For each band, the gain that restores what resampling blurs; 1 where the spectra cannot tell. NULL when out
 * of memory. */
double *cbl_shift_gains(const cbl_shift *shift, cbl_pool *pool);
