#include "classify/class_totals.h"

#include <math.h>

cbl_status cbl_tally_start(cbl_tally *tally, cbl_pool *pool, int classes, int bands,
                           cbl_pixel_area pixel_area, cbl_error *err)
{
    *tally = (cbl_tally){classes,
                         bands,
                         CBL_NEW(pool, int64_t, classes),
                         CBL_NEW(pool, double, classes),
                         CBL_NEW(pool, double, classes, bands),
                         pixel_area};
    if (pool->failed) return cbl_out_of_memory(err);
    for (int k = 0; k < classes && isnan(pixel_area.first); k++) tally->areas[k] = NAN;
    return CBL_OK;
}

void cbl_tally_add(cbl_tally *tally, int k, const cbl_tile *tile, int row, int col)
{
    const cbl_pixel_area *area = &tally->pixel_area;
    tally->pixels[k]++;
    tally->areas[k] += area->first + area->per_row * row + area->per_col * col;
    const float *spectrum = cbl_tile_pixel(tile, row, col);
    double *sums = tally->sums + (size_t)k * tally->bands;
#pragma omp simd
    for (int b = 0; b < tally->bands; b++) sums[b] += spectrum[b];
}

double cbl_tally_mean(const cbl_tally *tally, int k, int band)
{
    return tally->pixels[k] ? tally->sums[(size_t)k * tally->bands + band] / (double)tally->pixels[k] : NAN;
}
