/* Simultaneous orthogonal matching pursuit (Tropp, Gilbert and Strauss, Signal Processing 86(3), 2006), and
 * the class scores that follow from it.
 *
 * Every pixel gets one more feature, the constant `lift`, and is scaled to unit length. One whose features
 * are all zero has no data, and stays zero. X holds the pixels of a window. Starting from E = X, each step
 * adds the atom d whose correlations d'E have the largest norm, fits X by the chosen atoms, and leaves the
 * rest in E. With F_k the part of that fit that comes from the atoms of class k, the class scores 1 - |X -
 * F_k|^2 / |X|^2. One without a chosen atom never wins. With a lift, negative correlations count as 0. */
#pragma once

#include "base/job.h"
#include "classify/samples/patches.h"

typedef struct {
    int count, channels, classes;
    float lift;
    const float *atoms;          /* count x (channels + 1), each from cbl_unit_pixel */
    const int32_t *atom_classes; /* each atom's class */
} cbl_dictionary;

typedef enum { CBL_NORM_L2, CBL_NORM_MAX, CBL_NORMS } cbl_pursuit_norm;

typedef struct {
    int side; /* of the window, in the middle of a patch */
    int norm; /* a cbl_pursuit_norm */
    /* Rising numbers of atoms, for each of which it gives scores. */
    const int *sparsities;
    int sparsity_count;
} cbl_pursuit_setting;

typedef struct cbl_pursuit cbl_pursuit;

/* Appends `lift` to a pixel's features and scales the result to unit length, which fills channels + 1
 * values. */
void cbl_unit_pixel(float *unit, const float *features, int channels, float lift);

/* It belongs to `pool`, and borrows the arrays of its arguments. */
cbl_status cbl_pursuit_new(cbl_pursuit **pursuit, cbl_pool *pool, const cbl_job *job,
                           const cbl_dictionary *dictionary, cbl_pursuit_setting setting, cbl_error *err);
/* Fills sparsities x patches x classes scores. */
void cbl_pursuit_score(const cbl_pursuit *pursuit, const cbl_patches *patches, float *scores);
