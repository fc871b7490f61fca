/* A model's facts as JSON: cbl_model_describe, and its reverse. */
#pragma once

#include "model/model.h"

/* Makes a model with these facts and no arrays. The caller frees it, even after a failure. */
cbl_status cbl_model_from_description(cbl_model **model, json_t *description, cbl_error *err);
