/* Tells whether two images on one grid show the same scene, whatever their bands, units and tone curves.
 *
 * An image's detail is what a Gaussian removes, divided by the local contrast so that a few strong edges
 * cannot agree by chance. The guide's first principal component of detail is correlated with the cube's first
 * three. With R^2 the sum of the squared correlations, the evidence is the log-likelihood ratio
 *
 *     -n / 2 log(1 - R^2),
 *
 * where n is the number of independent pixels. We take the lower of two estimates of it. One is from the
 * images' autocorrelations (Bartlett, 1935). The other is from the R^2 that remains when the guide is shifted
 * by a few pixels, which is large if the match rests on a straight edge or a regular pattern. */
#pragma once

#include "base/job.h"
#include "cube/cube.h"

enum { CBL_CUBE_DETAIL_BANDS = 3, CBL_GUIDE_DETAIL_BANDS = 1 };

/* Makes `detail`, whose `count` bands are uncorrelated and have a variance of 1, or are 0 if the image has
 * too few. It is 0, and not valid, where the image is missing. The image has up to 16 bands. */
cbl_status cbl_find_detail(cbl_tile *detail, cbl_pool *pool, const cbl_job *job, const cbl_tile *image,
                           int count, cbl_error *err);

typedef struct {
    double evidence;  /* about 1 for unrelated images */
    double explained; /* R^2 */
    double pixels;    /* at which both have data, and the cube has detail */
} cbl_detail_match;

/* Both functions take the detail of the two images. */
cbl_detail_match cbl_match_detail(const cbl_tile *cube, const cbl_tile *guide);

typedef struct {
    int rows, cols; /* how much further down and right the scene lies in the guide */
    double score;   /* only for comparing shifts */
} cbl_detail_shift;

/* Returns the best of the shifts by up to `reach` pixels. */
cbl_detail_shift cbl_find_detail_shift(const cbl_tile *cube, const cbl_tile *guide, int reach);
