/* Estimates the statistics of a cube's bands and pixels from a few small windows. */
#pragma once

#include "cube/source.h"

/* A zeroed sample is empty. */
typedef struct {
    size_t count;               /* of pixels, which are valid and not black */
    double *levels;             /* the level of each pixel, in rising order */
    double *means, *deviations; /* of each band */
    cbl_pool pool;
} cbl_cube_sample;

/* A spectrum's level is its mean absolute value. */
double cbl_spectrum_level(const float *spectrum, int bands);
/* The cube must have no bad bands. Free the sample's pool, even after a failure. */
cbl_status cbl_sample_cube(cbl_cube_sample *sample, cbl_source *cube, cbl_error *err);
