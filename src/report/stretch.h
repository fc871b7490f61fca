/* The contrast stretch, which maps a cube's values to the brightness of a picture. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    double low[3], range[3], gamma;
} cbl_stretch;

/* Fits a stretch to `count` samples of each channel, which it sorts. Each array must hold at least one value,
 * even if `count` is 0. */
cbl_stretch cbl_stretch_fit(float *const samples[3], size_t count, bool balanced);
/* Returns the brightness of a value, in 0..255. */
float cbl_stretch_level(const cbl_stretch *stretch, int channel, float value);
