/* What the images themselves say of a guide: whether it shows the cube's scene, and with which shift, tone
 * curve and blur it agrees best. What is given stays, unless something else is clearly better. */
#pragma once

#include "imaging/blur.h"
#include "upscale/guide/placement.h"

typedef struct {
    cbl_pose pose;
    cbl_blur blur;
    bool finds_blur;
    bool keeps_place; /* neither looks for a shift nor refuses */
    double explained; /* the share of the guide's detail that the cube explains; NaN if it cannot tell */
} cbl_match;

/* The guide has at most CBL_MAX_GUIDE_BANDS. Fails, with the likely cause, when it shows something else. */
cbl_status cbl_match_guide(cbl_match *match, const cbl_job *job, cbl_source *cube, cbl_source *guide,
                           cbl_error *err);
