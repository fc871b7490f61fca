/* Separable filters that change a cube's grid. Pixel centres follow the area convention: output pixel i
 * lies at input position (i + 0.5) down/up - 0.5. */
#pragma once

#include "base/job.h"
#include "cube/cube.h"

enum { CBL_MAX_SCALE = 32, CBL_MAX_FILTER_WEIGHTS = 512 };

/* Along each axis, output q up + p is the sum over t of weights[p taps + t] input[q down + first + t]. */
typedef struct {
    int up, down;
    int first, taps;
    float weights[CBL_MAX_FILTER_WEIGHTS];
} cbl_filter;

/* Keys's cubic convolution with a = -0.5, as in MATLAB's imresize. Shrinking is anti-aliased. */
cbl_filter cbl_bicubic_enlarge(int scale);
cbl_filter cbl_bicubic_resize(int up, int down); /* enlarges by up / down, where down is at most 12 */
cbl_filter cbl_bicubic_shrink(int scale);

/* The input pixels that the filter reads on each side of those that its outputs cover. */
int cbl_filter_margin(const cbl_filter *filter);

/* Fills the window of `out`, which is on the output grid. `in` is mirrored at its own edges, so it must
 * hold the margin wherever the cube does. Validity is ignored, and a NaN spreads. */
cbl_status cbl_resample(const cbl_job *job, const cbl_filter *filter, const cbl_tile *in, cbl_tile *out,
                        cbl_error *err);
/* The same, with a filter of its own for each axis. */
cbl_status cbl_resample_axes(const cbl_job *job, const cbl_filter *down, const cbl_filter *across,
                             const cbl_tile *in, cbl_tile *out, cbl_error *err);
/* The same, added to the values of `out`. */
cbl_status cbl_resample_add(const cbl_job *job, const cbl_filter *filter, const cbl_tile *in, cbl_tile *out,
                            cbl_error *err);
