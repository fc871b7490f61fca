/* The gain of a cube against the training cubes, for a model that tells classes apart by their brightness.
 *
 * A pixel's shape says which classes it may belong to, and each of those has a known level. The gain is the
 * smooth surface with which a sample of the pixels comes closest to such levels. */
#pragma once

#include "model/model.h"

/* What a model knows of each class. The arrays belong to the model. */
typedef struct {
    int classes;
    float offset;            /* of the shapes */
    const float *shapes;     /* classes x bands: the mean of cbl_shape_of_spectrum */
    const float *explained;  /* the share of a training cube whose level suits a class */
    const float *statistics; /* classes x CBL_CLASS_STATISTICS */
} cbl_gain_reference;

/* The mean and deviation of a class's log level, and the mean squared distance of its shapes from their mean.
 */
enum { CBL_CLASS_LOG_LEVEL, CBL_CLASS_LEVEL_DEVIATION, CBL_CLASS_SHAPE_VARIANCE, CBL_CLASS_STATISTICS };

#define CBL_MIN_LEVEL_DEVIATION 0.03

enum { CBL_GAIN_TERMS = 6 };

/* log gain = terms . (1, x, y, x^2, x y, y^2), where x and y run from -1 to 1 across the cube. A zeroed one
 * is 1 everywhere. */
typedef struct {
    double terms[CBL_GAIN_TERMS];
    int rows, cols;
    double explained; /* the share of the pixels whose level then suits a class */
    bool is_doubtful; /* no surface fits the cube, or several do */
} cbl_gain;

cbl_status cbl_gain_reference_load(cbl_gain_reference *reference, const cbl_model *model, int bands,
                                   float offset, cbl_error *err);
/* Replaces the gain if a window of the cube, which has the model's bands, clearly shows another; that gets a
 * notice. The gain's `rows` and `cols` must be set. With one row, it does not vary down the cube. */
cbl_status cbl_gain_measure(cbl_gain *gain, const cbl_job *job, cbl_source *cube, cbl_window window,
                            const cbl_gain_reference *reference, cbl_error *err);
float cbl_gain_at(const cbl_gain *gain, int row, int col);
