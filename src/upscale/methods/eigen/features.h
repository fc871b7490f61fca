/* The input of eigen's network, in training and in use. The network sharpens one component at a time, and
 * gets the leading components too, as context. Each of those images is high-passed and divided by its level,
 * and comes with the deviation of its noise in the same units. The output is what bicubic interpolation
 * misses, in those units too. The last two inputs describe the blur: each is the component's image times a
 * number from cbl_eigen_blur_terms. The networks of model files in formats 1 and 2 lack them. Saved models
 * depend on all of this. */
#pragma once

#include "imaging/resample.h"

enum {
    CBL_EIGEN_LEADING = 3,
    CBL_EIGEN_IMAGES = 1 + CBL_EIGEN_LEADING,      /* the component itself comes first */
    CBL_EIGEN_PLAIN_INPUTS = 2 * CBL_EIGEN_IMAGES, /* the images, and then their noises */
    CBL_EIGEN_BLUR_TERMS = 2,
    CBL_EIGEN_INPUTS = CBL_EIGEN_PLAIN_INPUTS + CBL_EIGEN_BLUR_TERMS,
    CBL_EIGEN_HIGH_PASS_MARGIN = 2,
};

const cbl_filter *cbl_eigen_local_mean(void);
/* Fills the window of `detail` with `x` less its local mean. */
cbl_status cbl_eigen_high_pass(const cbl_job *job, const cbl_tile *x, cbl_tile *detail, cbl_error *err);
/* The images are filtered to look as if their blur were the learned one, which leaves two differences. The
 * first term says how much more aliasing they have, and the second how much the filter has raised their
 * noise. Both are 0 for the learned blur. */
void cbl_eigen_blur_terms(float terms[CBL_EIGEN_BLUR_TERMS], const cbl_filter *blur,
                          const cbl_filter *learned);
