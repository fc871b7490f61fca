/* What a cube would get without its guide. Fusion starts from that, and is measured against it. */
#pragma once

#include "upscale/method.h"

typedef struct {
    cbl_upscale_config config;
    cbl_model *model;
    void *options;
    cbl_sct_options sct;
} cbl_unguided;

/* Copies `guided`, but with the default method for one image, its shipped weights and its default options.
 * Free it even after a failure. */
cbl_status cbl_unguided_open(cbl_unguided *unguided, const cbl_upscale_config *guided, cbl_error *err);
void cbl_unguided_close(cbl_unguided *unguided);
