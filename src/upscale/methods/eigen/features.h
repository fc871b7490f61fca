/* The input of eigen's network, in training and in use. The network sharpens one component at a time, and
 * gets the leading components too, as context. Each of those images is high-passed and divided by its level,
 * and comes with the deviation of its noise in the same units. The output is what bicubic interpolation
 * misses, in those units too. Saved models depend on all of this. */
#pragma once

#include "imaging/resample.h"

enum {
    CBL_EIGEN_LEADING = 3,
    CBL_EIGEN_IMAGES = 1 + CBL_EIGEN_LEADING, /* the component itself comes first */
    CBL_EIGEN_INPUTS = 2 * CBL_EIGEN_IMAGES,  /* the images, and then their noises */
    CBL_EIGEN_HIGH_PASS_MARGIN = 2,
};

static inline const cbl_filter *cbl_eigen_local_mean(void)
{
    static const cbl_filter mean = {1, 1, -2, 5, {1 / 9.0F, 2 / 9.0F, 3 / 9.0F, 2 / 9.0F, 1 / 9.0F}};
    return &mean;
}

/* Fills the window of `detail` with `x` less its local mean. */
static inline cbl_status cbl_eigen_high_pass(const cbl_job *job, const cbl_tile *x, cbl_tile *detail,
                                             cbl_error *err)
{
    cbl_window to = detail->window;
    CBL_TRY(cbl_resample(job, cbl_eigen_local_mean(), x, detail, err));
    for (int row = to.row; row < to.row + to.rows; row++) {
        const float *from = cbl_tile_pixel(x, row, to.col);
        float *line = cbl_tile_pixel(detail, row, to.col);
        for (size_t i = 0; i < (size_t)to.cols * x->bands; i++) line[i] = from[i] - line[i];
    }
    return CBL_OK;
}
