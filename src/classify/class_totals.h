/* The size and the mean spectrum of each class of a map, added up while the map streams by. */
#pragma once

#include "cube/cube.h"

typedef struct {
    int classes, bands;
    int64_t *pixels; /* for each class, as are the next two */
    double *areas;   /* in square metres; NaN where the size of a pixel is unknown */
    double *sums;    /* classes x bands */
    cbl_pixel_area pixel_area;
} cbl_tally;

/* The arrays belong to `pool`. With 0 bands it only counts. */
cbl_status cbl_tally_start(cbl_tally *tally, cbl_pool *pool, int classes, int bands,
                           cbl_pixel_area pixel_area, cbl_error *err);
/* Adds the pixel at (row, col) of the cube to the class with index `k`. */
void cbl_tally_add(cbl_tally *tally, int k, const cbl_tile *tile, int row, int col);
/* NaN for a class without pixels. */
double cbl_tally_mean(const cbl_tally *tally, int k, int band);
