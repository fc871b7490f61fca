/* Drawing patches for a step of training, with augmentation. A patch is written without gaps. */
#pragma once

#include "classify/methods/networks/common/options.h"
#include "cube/symmetry.h"

typedef struct {
    const cbl_samples *samples;
    const cbl_patches *unlabelled; /* the samples' own patches, if there are no others */
    cbl_augmentation augmentation;
    size_t size; /* the floats of a patch */

    size_t *by_class, *class_starts; /* the samples sorted by class, and where each class starts */
    float *other;                    /* a buffer for a patch */
    float *noise, *noise_scales;     /* standard normal values; and a factor for each channel */
    double mixing_scale;             /* 2 s^2 */
} cbl_batches;

cbl_status cbl_batches_open(cbl_batches *batches, const cbl_fit *fit, cbl_augmentation augmentation,
                            cbl_error *err);

/* Copies a patch, flipped or turned by `symmetry`. */
void cbl_copy_patch(float *to, const cbl_patches *patches, size_t index, cbl_symmetry symmetry);
/* The index of a random sample of a class. */
size_t cbl_pick_sample(const cbl_batches *batches, int class, cbl_random *random);
/* One sample, augmented. */
void cbl_load_sample(float *to, const cbl_batches *batches, size_t index, cbl_random *random);
/* `count` random samples, augmented, and their classes. */
void cbl_draw_samples(float *to, int *classes, const cbl_batches *batches, int count, cbl_random *random);
/* `count` random patches of the scene, each in a random orientation. */
void cbl_draw_unlabelled(float *to, const cbl_batches *batches, int count, cbl_random *random);
