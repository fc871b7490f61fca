/* Finds the level at which a camera's detector saturates, from the values that it recorded. */
#pragma once

#include "io/format.h"

/* A band's highest value so far, and how often it came. */
typedef struct {
    float value;
    int64_t count;
} cbl_band_maximum;

/* A cbl_visitor, whose context has a peak for each band. */
bool cbl_update_band_maxima(void *context, const cbl_tile *tile);
/* For each band, the value from which on the detector is saturated, or infinity. */
void cbl_set_saturation_levels(float *saturation_levels, const cbl_band_maximum *maxima,
                               const cbl_reader *cube);
