/* Fits a model's measure of novelty; see novelty.h. */
#pragma once

#include "classify/samples/samples.h"
#include "imaging/nuisance.h"
#include "model/model.h"

/* `spectra` are preprocessed, and their groups are held out whole, so that the thresholds suit new ground.
 * What differs only by the changes of `light` is not novel. */
cbl_status cbl_novelty_fit(cbl_model *model, const cbl_job *job, const cbl_samples *spectra,
                           cbl_nuisance light, cbl_error *err);
