/* Takes small images of the leading components to sharp ones. */
#pragma once

#include "cube/symmetry.h"
#include "nn/cpu/stream.h"
#include "upscale/methods/eigen/eigen.h"
#include "upscale/methods/eigen/features.h"

typedef struct {
    double level, noise; /* of the high-passed image, as deviations; the network is told of the noise */
    double share;        /* of the network's result that is trusted */
    int views;
} cbl_eigen_component;

typedef struct {
    const cbl_enlarger *enlarger;
    cbl_filter learned_blur;
    cbl_stream_needs needs;
    cbl_stream *streams[2]; /* for upright and transposed views */
    int stream_cols[2];
    int count; /* of the components */
    cbl_eigen_component *components;
    const float *damping;
    bool reports; /* the progress of each tile */

    /* From the blur that is assumed: */
    cbl_filter conversion;
    cbl_sct sct;
    int margin;
} cbl_sharpener;

/* Checks the model. */
cbl_status cbl_sharpener_open(cbl_sharpener *s, const cbl_enlarger *enlarger, cbl_error *err);
/* After the first pass. `pool` owns the result. */
cbl_status cbl_sharpener_choose(cbl_sharpener *s, cbl_pool *pool, const cbl_eigen_running *options,
                                cbl_error *err);
void cbl_sharpener_assume(cbl_sharpener *s, const cbl_filter *blur);
/* `small` has the margin, as far as the image does. `fine` gets a window that covers `core`, and memory from
 * `pool`. */
cbl_status cbl_sharpen(cbl_sharpener *s, cbl_pool *pool, const cbl_tile *small, cbl_window core,
                       cbl_tile *fine, cbl_error *err);
void cbl_sharpener_close(cbl_sharpener *s);

/* What the network is given for one component: each image is a component's detail, times a gain. */
typedef struct {
    int sources[CBL_EIGEN_IMAGES];
    float gains[CBL_EIGEN_IMAGES], noises[CBL_EIGEN_IMAGES];
} cbl_eigen_feed;
cbl_eigen_feed cbl_sharpener_feed(const cbl_sharpener *s, int component);

/* The symmetry under which the network sees a component in its pass number `index`. */
cbl_symmetry cbl_eigen_symmetry(int index);

/* That of an enlarger of eigen, after its survey. */
const cbl_sharpener *cbl_eigen_sharpener(const cbl_enlarger *enlarger);
