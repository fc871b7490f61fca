/* For the functions that take either a model or the options "method" and "scale" of shipped weights. */
#pragma once

#include "model/model.h"

/* `path` and `method_name` may be NULL, and `scale` 0. The caller frees the model. */
cbl_status cbl_read_model_or_shipped(cbl_model **model, cbl_job *job, const char *path,
                                     const char *method_name, int scale, cbl_error *err);
