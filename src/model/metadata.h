/* A model's metadata as JSON. cbl_model_describe writes it, and this reads it back. */
#pragma once

#include "model/model.h"

/* Makes a model with this metadata and no arrays. The caller frees it, even after a failure. */
cbl_status cbl_model_from_description(cbl_model **model, json_t *description, cbl_error *err);
