/* Putting what a fit has found into its model. */
#pragma once

#include "classify/method.h"

/* Copies an array into the model's state, and adds its size to fit->parameters. */
cbl_status cbl_fit_store(cbl_fit *fit, const char *name, cbl_dtype type, int rank, const int *dims,
                         const void *data, cbl_error *err);
/* Sets those of the model's options that the method chose for itself, from an object that it takes over. */
cbl_status cbl_fit_record(cbl_fit *fit, json_t *options, cbl_error *err);
/* Sets fit->pixels to those that there was time for, with a notice where they are fewer. */
void cbl_fit_used(cbl_fit *fit, size_t pixels);
