/* Registers a guide to a cube by their pixels: checks that it shows the same scene, and finds the warp, tone
 * curve and blur with which they agree best. The given values are kept unless others are clearly better. */
#pragma once

#include "imaging/blur.h"
#include "upscale/guide/correction.h"
#include "upscale/guide/placement.h"

/* The caller fills the first three fields. The placement is replaced by the one that is found. */
typedef struct {
    cbl_guide_placement placement; /* a scale of 0 becomes the one nearest to the guide's resolution */
    bool is_georeferenced;         /* otherwise the given warp is only a guess */
    bool no_align;                 /* keep the given warp, and do not check the scene */
    cbl_blur blur;                 /* with which the reduced guide agrees best with the cube */
    double resolution;             /* how many of the guide's pixels span one of the cube's */
    double explained; /* the share of the guide's detail that the cube explains; NaN if it cannot tell */
    cbl_guide_correction correction;
} cbl_registration;

/* The guide has at most CBL_MAX_GUIDE_BANDS. Fails if it shows another scene. */
cbl_status cbl_register_guide(cbl_registration *registration, const cbl_job *job, cbl_source *cube,
                              cbl_source *guide, cbl_error *err);
