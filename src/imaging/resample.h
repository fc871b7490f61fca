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

static inline cbl_filter cbl_identity_filter(void)
{
    return (cbl_filter){.up = 1, .down = 1, .taps = 1, .weights = {1}};
}

/* Keys's cubic convolution with a = -0.5, as in MATLAB's imresize. Shrinking is anti-aliased. */
cbl_filter cbl_bicubic_enlarge(int scale);
cbl_filter cbl_bicubic_resize(int up, int down); /* enlarges by up / down, where down is at most 12 */
cbl_filter cbl_bicubic_shrink(int scale);

/* The one filter that does what `enlarge` and then `reduce` do. The second has an `up` of 1, and a `down`
 * that is a multiple of the first one's `up`. */
cbl_filter cbl_filter_chain(const cbl_filter *enlarge, const cbl_filter *reduce);

/* The input pixels that the filter reads on each side of those that its outputs cover. */
int cbl_filter_margin(const cbl_filter *filter);

/* Fills the window of `out`, which is on the output grid. `in` is mirrored at its own edges, so it must
 * hold the margin wherever the cube does. Validity is ignored, and a NaN spreads. */
cbl_status cbl_resample(const cbl_job *job, const cbl_filter *filter, const cbl_tile *in, cbl_tile *out,
                        cbl_error *err);
/* The same, with a filter of its own for each axis. */
cbl_status cbl_resample_axes(const cbl_job *job, const cbl_filter *down, const cbl_filter *across,
                             const cbl_tile *in, cbl_tile *out, cbl_error *err);
/* The same for a part of `out`, which gets the result or, if `adds`, has it added. */
cbl_status cbl_resample_part(const cbl_job *job, const cbl_filter *filter, const cbl_tile *in, cbl_tile *out,
                             cbl_window part, bool adds, cbl_error *err);
/* The same, added to all the values of `out`. */
cbl_status cbl_resample_add(const cbl_job *job, const cbl_filter *filter, const cbl_tile *in, cbl_tile *out,
                            cbl_error *err);
