/* The network that estimates the blur. Its graph has two parts:
 *
 * 1. Convolutions take a window's features (features.h) to a description of each pixel, and a weight.
 * 2. Dense layers take the weighted mean of the descriptions, with the scale and the number of pixels, to
 *    the two numbers of a sensor's blur.
 *
 * This file has what lies between and after them, for training and use alike. */
#pragma once

#include "imaging/blur.h"
#include "nn/graph.h"
#include "upscale/blur/features.h"

#define CBL_BLUR_MODEL "blur"

/* The channels of the first part's output, the second part's input, and its output. */
enum { CBL_BLUR_DESCRIPTION = 15, CBL_BLUR_LOG_WEIGHT = CBL_BLUR_DESCRIPTION, CBL_BLUR_PIXEL_OUTPUTS };
enum { CBL_BLUR_SCALE = CBL_BLUR_DESCRIPTION, CBL_BLUR_LOG_PIXELS, CBL_BLUR_SUMMARY };
enum { CBL_BLUR_OPTICS, CBL_BLUR_SHARPENING, CBL_BLUR_OUTPUTS };

/* The largest scale and window in training. Anything larger is taken for those. */
enum { CBL_BLUR_MAX_SCALE = 6, CBL_BLUR_MAX_SIDE = 48 };

/* The second part's input, which follows the first part's output. */
int cbl_blur_summary_node(const cbl_graph *graph);

/* Sums over pixels, which start at 0. */
typedef struct {
    double weighted[CBL_BLUR_DESCRIPTION], weight, pixels;
} cbl_blur_sums;

/* The weight of a pixel within its window, from the first part's input and output there. */
double cbl_blur_pixel_weight(const float *input, const float *output);
/* Adds the pixels of a window, whose weights are multiplied by `level`. */
void cbl_blur_sums_add(cbl_blur_sums *sums, const float *inputs, const float *outputs, size_t pixels,
                       double level);
/* Fills the second part's input. */
void cbl_blur_summarise(float *summary, const cbl_blur_sums *sums, int scale);

/* Outputs of 0 stand for a cautious blur, between the box and the default Gaussian. */
cbl_blur cbl_blur_of_outputs(const float *outputs);
/* The reverse. */
void cbl_outputs_of_blur(float *outputs, cbl_blur sensor);
