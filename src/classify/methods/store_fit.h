/* Putting what a fit has found into its model. */
#pragma once

#include "classify/method.h"

/* Copies an array into the model's state, and adds its size to fit->parameters. */
cbl_status cbl_fit_store(cbl_fit *fit, const char *name, cbl_dtype type, int rank, const int *dims,
                         const void *data, cbl_error *err);
/* Records in the model the options that the method chose for itself. It takes over the reference to
 * `options`. */
cbl_status cbl_fit_record_options(cbl_fit *fit, json_t *options, cbl_error *err);
/* Sets fit->pixels to the number that there was time to train on, with a notice if that is fewer than
 * before. */
void cbl_fit_set_pixels(cbl_fit *fit, size_t pixels);
