/* Where the training labels lie, for a model that was trained on one cube. The confidence and the estimate of
 * a map's accuracy use this to tell pixels among the labels from new ground. */
#pragma once

#include "classify/samples/samples.h"
#include "model/model.h"

/* Distances to the labels are measured up to this many pixels. */
enum { CBL_MAX_LABEL_DISTANCE = 32 };

typedef struct {
    int32_t row, col;
} cbl_label_position;

typedef struct {
    int count;
    const cbl_label_position *items; /* by row */
} cbl_label_positions;

/* Takes the positions of an evenly spaced subset of the samples at the rising `indices`, or of all of them
 * for NULL. The samples must come from one cube. */
cbl_status cbl_label_positions_of(cbl_label_positions *positions, cbl_pool *pool, const cbl_samples *samples,
                                  const size_t *indices, size_t count, cbl_error *err);
/* For each pixel of `window`, the distance to the nearest position, up to CBL_MAX_LABEL_DISTANCE. */
void cbl_label_positions_distances(float *distances, const cbl_label_positions *positions, cbl_window window);

/* The distance within which nine positions in ten have another, up to CBL_MAX_LABEL_DISTANCE. */
double cbl_label_positions_spacing(const cbl_label_positions *positions);

/* How far a pixel counts as near the labels: wholly within `reach` of one, and not at all beyond twice that.
 */
double cbl_nearness(double distance, double reach);
/* The mean nearness of the cube's pixels with data. A large cube is sampled, and gives NaN if the sample has
 * no data. */
cbl_status cbl_share_near_labels(double *share, const cbl_label_positions *positions, double reach,
                                 cbl_source *cube, cbl_error *err);

/* For both, `cube` has the model's bands. The model keeps a checksum of it. */
cbl_status cbl_label_positions_store(cbl_model *model, const cbl_label_positions *positions, cbl_source *cube,
                                     cbl_error *err);
/* Gives no positions unless `cube` is the one that the model was trained on. They belong to the model. */
cbl_status cbl_label_positions_load(cbl_label_positions *positions, const cbl_model *model, cbl_source *cube,
                                    cbl_error *err);
