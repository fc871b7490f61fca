/* Training pairs: a sharp patch, and the bicubic enlargement of its reduced copy. Each is reduced as it is
 * drawn, so that a patch may start at any pixel, and turn any way, without being stored. */
#pragma once

#include "base/random.h"
#include "imaging/resample.h"
#include "upscale/train/scenes.h"

/* Patches are always flipped and turned. Mild augmentation also tints, warps and adds them. Strong warps
 * more, and inverts values and the order of bands, which pays only in runs long enough to learn the scenes by
 * heart. */
typedef enum { CBL_PAIRS_PLAIN, CBL_PAIRS_MILD, CBL_PAIRS_STRONG } cbl_pair_augmentation;

typedef struct {
    const cbl_job *job;
    const cbl_sharp_scenes *scenes;
    cbl_filter blur;
    int side;
    double snr; /* in dB; NaN for no noise */
    cbl_pair_augmentation augment;
} cbl_pair_source;

/* Fills `count` patches of side x side x bands in each array. The result does not depend on the threads. */
cbl_status cbl_draw_pairs(const cbl_pair_source *source, cbl_random *random, int count, float *bicubic,
                          float *sharp, cbl_error *err);
