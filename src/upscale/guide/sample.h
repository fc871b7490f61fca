/* A few windows of a cube and its guide, which stand for the whole scene. They depend on neither the budget
 * nor the tiles. */
#pragma once

#include "base/job.h"
#include "upscale/guide/placement.h"

enum { CBL_MAX_SITES = 16 };

typedef struct {
    int count;
    size_t pixels; /* of the cube, in all */
    cbl_tile cube[CBL_MAX_SITES];
    cbl_tile guide[CBL_MAX_SITES]; /* on the cube's fine grid, with the margin */
} cbl_pair_sample;

/* Whether the sample is one window, with all of the cube. */
bool cbl_sample_is_whole(const cbl_cube_info *cube, int scale);
/* Prefers windows with data in both. The guide is taken from the whole pixel nearest to the pose's corner, in
 * its own tone, and `margin` counts the cube's pixels. */
cbl_status cbl_sample_pair(cbl_pair_sample *sample, cbl_pool *pool, const cbl_job *job, cbl_source *cube,
                           cbl_source *guide, const cbl_pose *pose, int margin, cbl_error *err);

/* The Laplacian, scaled so that white noise keeps its variance. The tile is mirrored at its edges, and a NaN
 * spreads. `to` has the window of `from`. */
void cbl_take_detail(const cbl_tile *from, cbl_tile *to);
/* As cbl_fill_gaps, but what lies beyond the rings stays missing. */
void cbl_fill_guide_gaps(cbl_tile *guide, uint8_t *ring, int rings, int threads);
bool cbl_all_present(const float *values, int count);
