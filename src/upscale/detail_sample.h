/* Keeps the detail of single pixels, for those statistics of the first pass that are not sums. Tiles bring
 * the pixels in any order, so they are put in the order of the rows, and the first ones in that order are
 * kept. */
#pragma once

#include <stdint.h>

#include "base/pool.h"

typedef struct {
    const int *bands; /* whose detail is kept beside its norm */
    int band_count;
    char *records;
    size_t record_size, count, capacity;
} cbl_detail_sample;

/* It will keep `capacity` pixels. It borrows `bands`, and its memory belongs to `pool`. */
cbl_status cbl_detail_sample_start(cbl_detail_sample *sample, cbl_pool *pool, size_t capacity,
                                   const int *bands, int band_count, cbl_error *err);
/* `position` counts pixels along the rows. `detail` has all the cube's bands. */
void cbl_detail_sample_add(cbl_detail_sample *sample, int64_t position, double norm, const double *detail);
/* A glint or a hot pixel can outweigh the whole scene. Gives a limit for the norm where those beyond it have
 * nine tenths of the variance, and otherwise infinity. */
cbl_status cbl_detail_sample_outlier_limit(double *limit, cbl_detail_sample *sample, cbl_error *err);
/* Returns *count x band_count values from `pool`, or NULL if it has no bands. */
float *cbl_detail_sample_values(cbl_detail_sample *sample, cbl_pool *pool, size_t *count);
