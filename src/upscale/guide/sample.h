/* Reads a few windows of a cube and of its guide, which stand for the whole scene. They depend on neither the
 * memory budget nor the tiles. */
#pragma once

#include "base/job.h"
#include "upscale/guide/placement.h"

enum { CBL_MAX_PAIR_WINDOWS = 16 };

typedef struct {
    int count;
    size_t pixels; /* of the cube, in all */
    cbl_tile cube[CBL_MAX_PAIR_WINDOWS];
    cbl_tile guide[CBL_MAX_PAIR_WINDOWS]; /* on the cube's fine grid, with the margin */
} cbl_pair_sample;

/* Whether the sample is one window, with all of the cube. */
bool cbl_sample_is_whole(const cbl_cube_info *cube, int scale);
/* Prefers windows with data in both images. The guide is on the cube's fine grid. `margin` counts the cube's
 * pixels. */
cbl_status cbl_sample_pair(cbl_pair_sample *sample, cbl_pool *pool, const cbl_job *job, cbl_source *cube,
                           cbl_source *guide, int scale, int margin, cbl_error *err);
