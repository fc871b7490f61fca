/* A fast joint bilateral filter on planar images. A pixel becomes the mean of its neighbours, each weighted
 * by exp(-sharpness d^2), where d is the distance between the two pixels in a guidance image. Pixels without
 * data, and those outside the guidance's window, have no weight. */
#pragma once

#include "cube/cube.h"
#include "kernels/kernels.h"

/* One pass of the filter. Its neighbours are the 5 x 5 pixels that lie `step` apart, so that passes with
 * growing steps cover a wide area cheaply (the a-trous scheme). With `fills`, the 5 x 5 adjacent pixels count
 * too. */
typedef struct {
    int step;
    bool fills;
    float sharpness;
} cbl_bilateral_pass;

static inline int cbl_bilateral_reach(cbl_bilateral_pass pass)
{
    return 2 * pass.step;
}

/* Lists up to CBL_MAX_BILATERAL_TAPS neighbours as {down, across}, and returns their number. */
int cbl_bilateral_taps(cbl_bilateral_pass pass, int (*taps)[2]);

/* A window of an image with one plane for each channel, and a border. */
typedef struct {
    cbl_window window;
    int border, channels;
    size_t row_stride, stride;
    float *origin; /* the window's first pixel */
} cbl_planes;

/* The planes of one filter share a window, and a border of at least its reach. */
cbl_status cbl_planes_new(cbl_planes *planes, cbl_pool *pool, cbl_window window, int border, int channels,
                          cbl_error *err);
/* Both copy the first channels of a tile that covers the window. The guidance has CBL_GUIDANCE_CHANNELS
 * channels, of which those past `channels` are zero. */
void cbl_planes_load(const cbl_planes *planes, const cbl_tile *tile, int threads);
void cbl_planes_load_guidance(const cbl_planes *guidance, const cbl_tile *tile, int channels, int threads);
/* Copies to the valid pixels of a tile within the window, from its channel `first` on. */
void cbl_planes_store(const cbl_planes *planes, cbl_tile *tile, int first, int threads);

/* Fills the part `wanted` of `out`. */
void cbl_bilateral_filter(const cbl_planes *out, const cbl_planes *in, const cbl_planes *guidance,
                          cbl_bilateral_pass pass, cbl_window wanted, int threads);
