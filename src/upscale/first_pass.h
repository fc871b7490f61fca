/* The first pass reads a whole cube once, and measures the statistics that upscaling needs. */
#pragma once

#include "base/job.h"
#include "cube/source.h"
#include "upscale/limits/defects.h"

typedef struct {
    double *mean;            /* of each band's values that are present */
    double deviation;        /* of the good bands' values about their means, all together */
    double *count, *squares; /* of each band: the values present, and their squares about the mean */
    double *negatives;       /* of each band: the values below zero */
    double *greatest, *ties; /* of each band: its greatest value, and how often it has that */
    bool has_missing, has_defects;
    cbl_defects defects; /* all of them, or none if they are too many to keep; the pool owns the items */
    /* bands x bands, upper triangle: the covariance of the finest detail, scaled so that white noise keeps
     * its variance, and zero in bad bands. Outliers that would swamp it are cut. NULL unless asked for. */
    double *detail;
    size_t detail_pixels;
    /* Only for a cube with few good bands: the detail of those, pixel by pixel along the rows. */
    float *samples;
    size_t sample_count;
} cbl_cube_statistics;

/* The arrays belong to `pool`. */
cbl_status cbl_measure_cube(cbl_cube_statistics *statistics, cbl_pool *pool, const cbl_job *job,
                            cbl_source *source, bool with_detail, cbl_error *err);

/* The same for the cube with estimates in place of its defects. `defects` may be NULL. */
cbl_status cbl_measure_without_defects(cbl_cube_statistics *statistics, cbl_pool *pool, const cbl_job *job,
                                       cbl_source *source, const cbl_defect_model *defects, bool with_detail,
                                       cbl_error *err);

double cbl_band_deviation(const cbl_cube_statistics *statistics, int band);
/* The deviation of the bands that are good in `info`, which may have more bad ones than the cube. */
double cbl_pooled_deviation(const cbl_cube_statistics *statistics, const cbl_cube_info *info);

/* Takes each of `count` spectra to (x - mean) / deviation, which frees a network from the cube's units.
 * A bad band is replaced by the good one before it, or by the first. `to` may be `from`. */
void cbl_standardise(const cbl_cube_statistics *statistics, const cbl_cube_info *info, const float *from,
                     float *to, size_t count);
