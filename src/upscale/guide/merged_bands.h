/* A cube with fewer bands, each the mean of some good bands of another. */
#pragma once

#include "cube/source.h"

typedef struct {
    const int *bands;
    int count;
} cbl_band_group;

/* It borrows the parent. Free it even after a failure. */
cbl_status cbl_view_means(cbl_source **view, cbl_source *parent, const cbl_band_group *groups, int count,
                          cbl_error *err);
/* The good bands, averaged with their neighbours where there are more than `most`. */
cbl_status cbl_view_merged(cbl_source **view, cbl_source *parent, int most, cbl_error *err);
/* The rendering of Zhao et al. 2019: red, green and blue are the means of the last, middle and first third of
 * the good bands, by wavelength. Neighbouring thirds share a band. Where a cube covers the visible, only
 * that part counts, and `is_visible` is set. */
cbl_status cbl_view_rendering(cbl_source **view, bool *is_visible, cbl_source *parent, cbl_error *err);
