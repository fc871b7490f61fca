/* Structural similarity (Wang, Bovik, Sheikh and Simoncelli, IEEE Trans. Image Processing 13(4), 2004):
 *
 *     (2 mz my + C1) (2 czy + C2) / ((mz^2 + my^2 + C1) (vz + vy + C2))
 *
 * The means m, variances v and covariance c are those of one band under an 11 x 11 Gaussian window with a
 * deviation of 1.5 pixels. C1 = (0.01 peak)^2 and C2 = (0.03 peak)^2. */
#pragma once

#include "cube/cube.h"

enum {
    CBL_SSIM_MARGIN = 5,
    CBL_SSIM_WORK = 4 * (2 * CBL_SSIM_MARGIN + 2), /* doubles of working memory for each band */
};

typedef struct {
    double *sums; /* one for each band */
    size_t windows;
} cbl_ssim_total;

/* Adds every band of every window that is centred on `row`, lies wholly inside the tiles and holds no NaN.
 * The two tiles have the same window and bands. */
void cbl_ssim_add_row(cbl_ssim_total *total, const cbl_tile *z, const cbl_tile *y, int row, double peak,
                      double *work);
