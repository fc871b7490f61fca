/* The joint bilateral filter: a pixel becomes the mean of its neighbours, each weighted by
 * exp(-sharpness |its guide - the pixel's guide|^2). Pixels without data have no weight, and nor has
 * anything past the guide's window. */
#pragma once

#include "cube/cube.h"
#include "kernels/kernels.h"

/* The neighbours are the 5 x 5 pixels that lie `step` apart, so that passes with growing steps cover wide
 * ground cheaply (the a-trous scheme), and with `fills`, the 5 x 5 adjacent ones too. */
typedef struct {
    int step;
    bool fills;
    float sharpness;
} cbl_bilateral_pass;

static inline int cbl_bilateral_reach(cbl_bilateral_pass pass)
{
    return 2 * pass.step;
}

/* Lists up to CBL_MAX_TAPS neighbours as {down, across}, and returns their number. */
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
/* Both take the first channels of a tile that covers the window. A guide has CBL_GUIDES channels, and is zero
 * in those past `channels`. */
void cbl_planes_load(const cbl_planes *planes, const cbl_tile *tile, int threads);
void cbl_planes_load_guide(const cbl_planes *guide, const cbl_tile *tile, int channels, int threads);
/* Copies to the valid pixels of a tile within the window, from its channel `first` on. */
void cbl_planes_store(const cbl_planes *planes, cbl_tile *tile, int first, int threads);

/* Fills the part `wanted` of `out`. */
void cbl_bilateral_filter(const cbl_planes *out, const cbl_planes *in, const cbl_planes *guide,
                          cbl_bilateral_pass pass, cbl_window wanted, int threads);
