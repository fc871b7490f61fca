/* How close an estimated cube is to the truth. With z the truth, y the estimate and e_k the mean squared
 * error of band k:
 *
 *     rmse  = sqrt(mean_k e_k)
 *     psnr  = 10 log10(peak^2 / mean_k e_k)
 *     mpsnr = mean_k 10 log10(peak^2 / e_k), over the bands that have any error
 *     sam   = the mean angle between the spectra z and y, in degrees, where neither is zero
 *     ergas = (100 / scale) sqrt(mean_k e_k / mean(z_k)^2), over the bands whose mean is not zero
 *     cc    = mean_k of Pearson's correlation between z_k and y_k, over the bands in which z varies
 *     ssim  = see ssim.h
 *
 * A band that is bad in either cube is left out, and then a pixel that misses a value in either. */
#pragma once

#include "base/job.h"
#include "cube/sink.h"
#include "cube/source.h"

typedef struct {
    double psnr, mpsnr; /* infinite for identical cubes */
    double rmse;
    double ssim, sam, ergas, cc; /* NaN where nothing can be averaged */
    double peak;
    double gain;   /* the estimate's root mean square over the truth's */
    size_t pixels; /* how many were compared */
    int bands;
} cbl_quality;

/* No upscaler changes a cube's level threefold, and the usual units differ by far more. */
static inline bool cbl_units_differ(const cbl_quality *quality)
{
    return quality->gain > 3 || quality->gain < 1.0 / 3;
}

/* The sources must have one size. With a `peak` that is not positive, a first pass takes the truth's
 * maximum. `scale` is the ratio of the two grids before upscaling, and only enters ergas. */
cbl_status cbl_measure_quality(cbl_quality *quality, const cbl_job *job, cbl_source *truth,
                               cbl_source *estimate, double peak, int scale, cbl_error *err);

/* Optional outputs that show where the error lies. Each may be NULL, and gets NaN for whatever was left
 * out. */
typedef struct {
    double *band_rmse, *band_psnr, *band_ssim, *band_cc, *truth_means, *estimate_means; /* for each band */
    cbl_sink *pixel_errors; /* takes two bands: a pixel's rmse, and its angle in degrees */
} cbl_quality_detail;

cbl_status cbl_measure_quality_in_detail(cbl_quality *quality, const cbl_quality_detail *detail,
                                         const cbl_job *job, cbl_source *truth, cbl_source *estimate,
                                         double peak, int scale, cbl_error *err);
