/* Measures how well a guide, reduced to a cube's grid, agrees with the cube. Each band of the guide should be
 * a mixture of the cube's bands, so we regress its detail on theirs, in a sample of both. Noise in the cube
 * lowers the share that is explained, but does not change which shift and blur explain the most. */
#pragma once

#include "upscale/guide/sample.h"

typedef struct {
    const cbl_job *job;
    const cbl_pair_sample *sample;
    /* For each window: the cube's detail, the reduced guide, and that guide's detail. The last two have a
     * margin. */
    cbl_tile cube[CBL_MAX_PAIR_WINDOWS], reduced[CBL_MAX_PAIR_WINDOWS], guide[CBL_MAX_PAIR_WINDOWS];
    double *rows; /* scratch */
} cbl_comparison;

typedef struct {
    double misfit;    /* the mean over the guide's bands of log(the share that is not explained) */
    double explained; /* the largest share, beyond what as many random bands would explain */
    double pixels;    /* that took part */
    bool cube_varies;
} cbl_agreement;

enum { CBL_MAX_COMPARED_BANDS = 32 }; /* of the cube */

/* `margin`, in the cube's pixels, is the largest offset that will be tried. */
cbl_status cbl_comparison_start(cbl_comparison *c, cbl_pool *pool, const cbl_job *job,
                                const cbl_pair_sample *sample, int margin, cbl_error *err);
/* Call after the sample's cube has changed, or to undo cbl_comparison_exclude. */
void cbl_comparison_reset(cbl_comparison *c);
/* Reduces `guide`, which is like the sample's, with a filter for each axis. */
cbl_status cbl_comparison_reduce(cbl_comparison *c, const cbl_tile *guide, const cbl_filter *down,
                                 const cbl_filter *across, cbl_error *err);
/* From now on, leaves out the pixels that the last reduction lacks. */
void cbl_comparison_exclude(cbl_comparison *c);
/* The agreement when the reduced guide is read `rows` and `cols` pixels further on. If `normalised`, each
 * pixel's detail is scaled to unit length, so that a few strong edges cannot agree by chance. */
cbl_agreement cbl_agreement_at(const cbl_comparison *c, int rows, int cols, bool normalised);
