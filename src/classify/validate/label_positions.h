/* Where a model's training labels lie, on the one cube that it was trained on. */
#pragma once

#include "classify/samples/samples.h"
#include "model/model.h"

enum { CBL_LANDMARK_REACH = 32 };

typedef struct {
    int32_t row, col;
} cbl_landmark;

typedef struct {
    int count;
    const cbl_landmark *items; /* by row */
} cbl_landmarks;

/* An even spread of the samples of one cube, among those at the rising `indices`; NULL stands for all. */
cbl_status cbl_landmarks_of(cbl_landmarks *landmarks, cbl_pool *pool, const cbl_samples *samples,
                            const size_t *indices, size_t count, cbl_error *err);
/* For each pixel of `window`, how far the nearest landmark is, up to CBL_LANDMARK_REACH. */
void cbl_landmarks_distances(float *distances, const cbl_landmarks *landmarks, cbl_window window);

/* For both, `cube` has the model's bands. The model keeps a checksum of it. */
cbl_status cbl_landmarks_store(cbl_model *model, const cbl_landmarks *landmarks, cbl_source *cube,
                               cbl_error *err);
/* Gives none, unless `cube` is the one that the model was trained on. */
cbl_status cbl_landmarks_load(cbl_landmarks *landmarks, const cbl_model *model, cbl_source *cube,
                              cbl_error *err);
