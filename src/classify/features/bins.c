#include "classify/features/bins.h"

#include <string.h>

void cbl_bin_spectrum(float *bins, const float *spectrum, int bands)
{
    const int count = cbl_bin_count(bands);
    if (count == bands) {
        memcpy(bins, spectrum, bands * sizeof *bins);
        return;
    }
    for (int i = 0, b = 0; i < count; i++) {
        const int end = (i + 1) * bands / count;
        bins[i] = 0;
        for (const float share = 1.0f / (float)(end - b); b < end; b++) bins[i] += share * spectrum[b];
    }
}

void cbl_bin_and_centre(float *bins, const float *spectrum, int bands, const float *offsets)
{
    const int count = cbl_bin_count(bands);
    if (count < bands) {
        cbl_bin_spectrum(bins, spectrum, bands);
        spectrum = bins;
    }
#pragma omp simd
    for (int i = 0; i < count; i++) bins[i] = spectrum[i] - offsets[i];
}

cbl_status cbl_bin_nuisance(cbl_nuisance *nuisance, cbl_pool *pool, int bands, cbl_error *err)
{
    const size_t bins = cbl_bin_count(bands);
    float *rows = CBL_NEW(pool, float, nuisance->count, bins);
    if (!rows) return cbl_out_of_memory(err);
    for (size_t i = 0; i < (size_t)nuisance->count; i++)
        cbl_bin_spectrum(rows + i * bins, nuisance->rows + i * bands, bands);
    nuisance->rows = rows;
    return CBL_OK;
}

cbl_status cbl_bin_samples(cbl_samples *samples, cbl_pool *pool, cbl_error *err)
{
    cbl_patches *patches = &samples->patches;
    const int bins = cbl_bin_count(patches->channels);
    if (bins == patches->channels) return CBL_OK;
    float *values = CBL_NEW(pool, float, patches->count, bins);
    cbl_patch *items = CBL_NEW(pool, cbl_patch, patches->count);
    if (pool->failed) return cbl_out_of_memory(err);
    for (size_t i = 0; i < patches->count; i++) {
        cbl_bin_spectrum(values + i * bins, patches->items[i].corner, patches->channels);
        items[i].corner = values + i * bins;
    }
    patches->items = items;
    patches->channels = bins;
    return CBL_OK;
}
