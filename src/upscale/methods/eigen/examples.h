/* Training examples for eigen. A scene is held as its leading components, and each example mixes them afresh,
 * as another sensor over other ground would. That shows the network far more spectral variety than the scenes
 * have. Examples are also warped, laid over each other, given noise and reduced by other blurs. */
#pragma once

#include "base/random.h"
#include "imaging/resample.h"
#include "upscale/train/scenes.h"

enum { CBL_EIGEN_SCENE_COMPONENTS = 8, CBL_EIGEN_OTHER_BLURS = 3 };

typedef struct {
    const cbl_job *job;
    cbl_sharp_scenes scenes;
    double (*levels)[CBL_EIGEN_SCENE_COMPONENTS]; /* of each scene's detail */
    int side;                                     /* in small pixels */
    bool plain;                                   /* only flips and turns, and no noise or other blur */
    cbl_filter blur, other_blurs[CBL_EIGEN_OTHER_BLURS], conversions[CBL_EIGEN_OTHER_BLURS];
} cbl_eigen_examples;

/* The cubes may have any bands. `pool` owns the result. */
cbl_status cbl_eigen_examples_load(cbl_eigen_examples *examples, cbl_pool *pool, const cbl_job *job,
                                   cbl_source *const *cubes, int count, const cbl_filter *blur, int side,
                                   cbl_error *err);
/* Fills `count` inputs and outputs of the network. The result does not depend on the threads. */
cbl_status cbl_eigen_examples_draw(const cbl_eigen_examples *examples, cbl_random *random, int count,
                                   float *inputs, float *outputs, cbl_error *err);
