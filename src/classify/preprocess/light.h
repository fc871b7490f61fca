/* How a model comes to tolerate other light.
 *
 * Gain and shading multiply a whole spectrum, so the step `light` divides each by its level (but see
 * brightness.h). What remains are changes of colour: a tilt or a bend of the spectrum, and haze. They are
 * simulated on the training spectra, which gives their covariance. A method that measures the scatter within
 * classes can add it to that, and so discounts each change only as far as the classes need it. For any other
 * method, the preprocessing removes the changes that are large beside that scatter. A change is spared if two
 * classes differ in just that way. */
#pragma once

#include "classify/preprocess/preprocess.h"
#include "classify/samples/samples.h"
#include "imaging/nuisance.h"

/* Sets `changes`, in `pool`, to what other light does to the preprocessed `spectra`, which are given as they
 * were measured. If `changes` is NULL, it stores in the model the stage that removes the large ones instead.
 */
cbl_status cbl_allow_for_light(cbl_nuisance *changes, cbl_pool *pool, cbl_model *model, const cbl_job *job,
                               const cbl_preprocessing *preprocessing, const cbl_samples *spectra,
                               cbl_error *err);
