/* Registers a guide to a cube by their pixels: checks that it shows the same scene, and finds the warp, tone
 * curve and blur with which they agree best. The given values are kept unless others are clearly better. */
#pragma once

#include "imaging/blur.h"
#include "upscale/guide/correction.h"
#include "upscale/guide/placement.h"

/* The caller fills all but the last three fields. The placement and the blur are replaced by what is found.
 */
typedef struct {
    cbl_guide_placement placement; /* a scale of 0 becomes the one nearest to the guide's resolution */
    cbl_blur blur;
    bool finds_blur;
    bool is_georeferenced; /* otherwise the given warp is only a guess */
    bool no_align;         /* keep the given warp, and do not check the scene */
    double resolution;     /* how many of the guide's pixels span one of the cube's */
    double explained;      /* the share of the guide's detail that the cube explains; NaN if it cannot tell */
    cbl_guide_correction correction;
} cbl_registration;

/* The guide has at most CBL_MAX_GUIDE_BANDS. Fails if it shows another scene. */
cbl_status cbl_register_guide(cbl_registration *registration, const cbl_job *job, cbl_source *cube,
                              cbl_source *guide, cbl_error *err);
