/* Measures how well a guide, reduced to a cube's grid, agrees with the cube. Each band of the guide should be
 * a mixture of the cube's bands, so we regress its detail on theirs, in a sample of both. Noise in the cube
 * lowers the share that is explained, but does not change which tone curve and blur explain the most. */
#pragma once

#include "upscale/guide/sample.h"

typedef struct {
    const cbl_job *job;
    const cbl_pair_sample *sample;
    /* For each window: the cube's detail, the reduced guide, and that guide's detail. */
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

cbl_status cbl_comparison_start(cbl_comparison *c, cbl_pool *pool, const cbl_job *job,
                                const cbl_pair_sample *sample, cbl_error *err);
/* Reduces `guide`, which is like the sample's, and measures its agreement. */
cbl_status cbl_compare_reduced(cbl_agreement *agreement, cbl_comparison *c, const cbl_tile *guide,
                               const cbl_filter *blur, cbl_error *err);
/* From now on, leaves out the pixels that the last reduction lacks. */
void cbl_comparison_exclude(cbl_comparison *c);
