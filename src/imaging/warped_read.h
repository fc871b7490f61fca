/* Reads an image through a warp. Each pixel of the result is the mean of the image over its footprint.
 *
 * Along each axis, we interpolate the running sum of the image's pixels with a Lanczos kernel, and take its
 * difference between the footprint's two ends. A footprint of whole pixels thus gets their plain mean, and
 * one that is one pixel wide gets Lanczos interpolation. A narrower footprint is widened to one pixel, and a
 * rotated one is replaced by an upright one of the same size. */
#pragma once

#include "cube/source.h"
#include "imaging/warp.h"

/* Footprints are cut to this many pixels each way. Reduce a finer image first; see block_means.h. */
enum { CBL_MAX_FOOTPRINT = 16 };
enum { CBL_MAX_WARPED_BANDS = 16 };

typedef struct {
    cbl_source *source;
    const cbl_warp *warp;
    double step;         /* the side of a pixel of the result, in the units that the warp takes */
    double reduction;    /* the side of a pixel of the source, in the units that the warp gives */
    cbl_point footprint; /* of a square of side 1, in those units too; see cbl_affine_footprint */
    int threads;
} cbl_warped_image;

/* Fills the values of any window. Missing values are left out of a mean, which is itself missing if under
 * half of its footprint has data. Needs about a megabyte, whatever the window. */
cbl_status cbl_read_warped(const cbl_warped_image *image, cbl_tile *tile, cbl_error *err);
