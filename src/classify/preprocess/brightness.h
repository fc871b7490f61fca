/* Whether a model needs the brightness of a pixel. It does if two classes have shapes that are hard to tell
 * apart, while their levels are not, or if brightness halves the errors among all classes. It then keeps what
 * gain.h needs to bring another cube to its level. */
#pragma once

#include "classify/preprocess/preprocess.h"
#include "classify/samples/samples.h"

/* Sets preprocessing->keeps_brightness. `spectra` are as they were measured, and sorted by class. */
cbl_status cbl_keep_brightness_if_needed(cbl_preprocessing *preprocessing, cbl_model *model,
                                         const cbl_job *job, const cbl_samples *spectra, cbl_error *err);
