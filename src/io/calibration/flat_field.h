/* Flat-field calibration of a line-scan camera: (value - dark) / (white - dark), for each element of its
 * detector, which is one column and one band. */
#pragma once

#include "io/calibration/frames.h"
#include "io/calibration/saturation.h"

typedef struct {
    int cols, bands;          /* `cols` is 1 where the frames are single spectra */
    float *darks, *signals;   /* cols x bands; the signal, white - dark, is NaN for a dead element */
    float *saturation_levels; /* for each band */
    cbl_band_maximum *maxima; /* for each band; the saturation levels follow from these */
    bool *bad_bands;          /* the cube's own bad bands, and those without signal */
    bool interpolates;        /* dead elements are interpolated from the neighbouring bands */
} cbl_calibration;

/* Either frame may be NULL. The arrays belong to `pool`. */
cbl_status cbl_calibration_fit(cbl_calibration *calibration, cbl_pool *pool, cbl_reader *cube,
                               cbl_reader *dark, cbl_reader *white, const cbl_job *job, cbl_error *err);
void cbl_calibration_apply(const cbl_calibration *calibration, cbl_tile *tile);
