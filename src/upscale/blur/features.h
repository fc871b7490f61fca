/* The input of the network that estimates the blur, in training and in use. It is the differences between
 * neighbouring pixels in a window's leading principal components, divided by their local contrast. So neither
 * bands nor units matter. The shipped weights depend on all of this. */
#pragma once

#include "cube/cube.h"

enum { CBL_BLUR_COMPONENTS = 3, CBL_BLUR_GROUPS = 8 };

/* A pixel's first channels are the components of the difference to the pixel below, and then those of the
 * difference to the right. All channels are 0 unless both are known. */
enum {
    CBL_BLUR_DIFFERENCES = 2 * CBL_BLUR_COMPONENTS,
    CBL_BLUR_LOG_CONTRAST = CBL_BLUR_DIFFERENCES, /* the local contrast is relative to the window's level */
    CBL_BLUR_PRESENT,
    CBL_BLUR_INPUTS,
};

typedef struct {
    size_t pixels; /* that differ from a neighbour */
    double level;  /* the RMS of the differences, in the cube's units */
} cbl_blur_detail;

/* Fills `inputs` for each pixel of the tile. Neighbouring bands are first merged into `groups`, of which
 * there are at most CBL_BLUR_GROUPS. Missing values are left out. So are the two extremes of a group that has
 * more, which keeps out a hot value or a dead column in one band. Scratch memory comes from `pool`. */
cbl_status cbl_blur_features(float *inputs, cbl_blur_detail *detail, cbl_pool *pool, const cbl_tile *tile,
                             int groups, cbl_error *err);
