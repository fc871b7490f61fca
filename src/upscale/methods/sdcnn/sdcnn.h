/* Describes what sdcnn does before and after its network as matrices, so that it can be exported. */
#pragma once

#include "upscale/method.h"

typedef struct {
    int reach;        /* of the network, in fine pixels */
    int count;        /* of the bands that are sharpened, and of the images that the network takes */
    const int *bands; /* those, in order */
    float *to_images; /* count x count, from those bands */
    float *to_bands;  /* all bands x count, from what the network gives */
} cbl_sdcnn_mixing;

/* Call this on an open context, in place of `analyse`. Without statistics, no band counts as constant. */
cbl_status cbl_sdcnn_describe(cbl_sdcnn_mixing *mixing, cbl_pool *pool, cbl_upscale_context *ctx,
                              cbl_error *err);
