#include "upscale/methods/unmixing/spectral_response.h"

#include <string.h>

#include "imaging/covariance.h"
#include "linalg/nonnegative.h"
#include "upscale/gaps.h"

cbl_status cbl_fit_spectral_response(cbl_spectral_response *response, cbl_pool *pool, const cbl_job *job,
                                     const cbl_tile *cube, const cbl_tile *guide, cbl_error *err)
{
    const int bands = cube->bands, size = bands + guide->bands;
    float *both = CBL_NEW(pool, float, size);
    *response = (cbl_spectral_response){.weights = CBL_NEW(pool, double, guide->bands, bands)};
    if (pool->failed) return cbl_out_of_memory(err);
    cbl_covariance c;
    CBL_TRY(cbl_covariance_start(&c, pool, job, size, NULL, err));
    for (size_t p = 0; p < cbl_window_pixels(cube->window); p++) {
        memcpy(both, cube->values + p * bands, bands * sizeof *both);
        memcpy(both + bands, guide->values + p * guide->bands, guide->bands * sizeof *both);
        if (cube->valid[p] && cbl_all_present(both, size)) cbl_covariance_add(&c, both);
    }
    cbl_covariance_finish(&c);
    for (int g = 0; g < guide->bands; g++) {
        const double *cross = c.matrix + (size_t)(bands + g) * size, variance = cross[bands + g];
        double *weights = response->weights + (size_t)g * bands;
        CBL_TRY(cbl_solve_nonnegative(weights, c.matrix, size, cross, bands, err));
        response->offsets[g] = c.mean[bands + g];
        if (!(variance > 0)) continue;
        for (int b = 0; b < bands; b++) {
            response->offsets[g] -= weights[b] * c.mean[b];
            response->explained[g] += weights[b] * cross[b] / variance;
        }
    }
    return CBL_OK;
}
