/* Simulates a coarser sensor: blurs a cube, keeps one pixel in `scale`, and adds noise. Rows and columns
 * beyond the last whole block, at the bottom and right, are dropped first. */
#pragma once

#include "cube/tiling.h"
#include "imaging/resample.h"

/* The part of a cube that is reduced. */
static inline cbl_window cbl_whole_blocks(const cbl_cube_info *info, int scale)
{
    return (cbl_window){0, 0, info->rows / scale * scale, info->cols / scale * scale};
}

/* The metadata of the reduced cube. Fails when the source is smaller than one block. */
cbl_status cbl_degraded_info(cbl_cube_info *info, const cbl_source *source, int scale, cbl_error *err);

/* The deviation of noise that lies `snr` dB below the reduced cube's mean square, over the values present in
 * its good bands. Reads the source once. */
cbl_status cbl_noise_for_snr(double *deviation, const cbl_job *job, cbl_source *source,
                             const cbl_filter *blur, double snr, cbl_error *err);

/* The noise follows job->seed, and `deviation` may be 0. Does not commit the sink. */
cbl_status cbl_degrade_cube(const cbl_job *job, cbl_source *source, cbl_sink *sink, const cbl_filter *blur,
                            double deviation, cbl_error *err);
