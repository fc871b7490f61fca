/* Finds what the preprocessing needs from the training spectra. */
#pragma once

#include "classify/method.h"
#include "classify/preprocess/preprocess.h"

/* Stores the steps of `list` in the model, and loads them into `preprocessing`. `spectra` are labelled pixels
 * as they were measured. If the method `discounts_light`, *light gets the changes that it must allow for, in
 * `pool`. Otherwise the preprocessing removes those that would matter. */
cbl_status cbl_preprocessing_fit(cbl_preprocessing *preprocessing, cbl_nuisance *light, cbl_pool *pool,
                                 cbl_model *model, const cbl_job *job, const char *list,
                                 const cbl_samples *spectra, bool discounts_light, cbl_error *err);
