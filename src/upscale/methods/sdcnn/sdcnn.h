/* What sdcnn does around its network, as matrices, for running it elsewhere. */
#pragma once

#include "upscale/method.h"

typedef struct {
    int reach;        /* of the network, in fine pixels */
    int count;        /* of the bands that are sharpened, and of the images that the network takes */
    const int *bands; /* those, in order */
    float *to_images; /* count x count, from those bands */
    float *to_bands;  /* all bands x count, from what the network gives */
} cbl_sdcnn_mixing;

/* For an open enlarger, in place of its survey. Without statistics, no band counts as constant. */
cbl_status cbl_sdcnn_describe(cbl_sdcnn_mixing *mixing, cbl_pool *pool, cbl_enlarger *enlarger,
                              cbl_error *err);
