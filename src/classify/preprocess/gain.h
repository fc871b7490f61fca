/* The gain of a cube against the training cubes, for a model that tells classes apart by their brightness.
 *
 * A pixel's shape says which classes it may belong to, and each of those has a known level. The gain is the
 * smooth surface with which a sample of the pixels comes closest to such levels. */
#pragma once

#include "model/model.h"

/* What a model knows of each class. The arrays belong to the model. */
typedef struct {
    int classes;
    const float *shapes;     /* classes x bands: the mean of cbl_shape_of_spectrum */
    const float *statistics; /* classes x CBL_CLASS_STATISTICS */
} cbl_gain_reference;

/* The mean and deviation of a class's log level, and the mean squared distance of its shapes from their mean.
 */
enum { CBL_CLASS_LOG_LEVEL, CBL_CLASS_LEVEL_DEVIATION, CBL_CLASS_SHAPE_VARIANCE, CBL_CLASS_STATISTICS };

enum { CBL_GAIN_TERMS = 6 };

/* log gain = terms . (1, x, y, x^2, x y, y^2), where x and y run from -1 to 1 across the cube. A zeroed one
 * is 1 everywhere. */
typedef struct {
    double terms[CBL_GAIN_TERMS];
    int rows, cols;
    bool is_doubtful; /* no surface fits the cube, or several do */
} cbl_gain;

cbl_status cbl_gain_reference_load(cbl_gain_reference *reference, const cbl_model *model, int bands,
                                   cbl_error *err);
/* The cube has the model's bands. A gain that is not 1 gets a notice. `offset` is that of the shapes. */
cbl_status cbl_gain_measure(cbl_gain *gain, const cbl_job *job, cbl_source *cube,
                            const cbl_gain_reference *reference, float offset, cbl_error *err);
/* Past the last row, as in a scan, the gain stays as it is there. */
float cbl_gain_at(const cbl_gain *gain, int row, int col);
