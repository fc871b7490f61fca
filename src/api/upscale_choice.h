/* The options that say how to upscale, for files and for streams alike. */
#pragma once

#include "upscale/method.h"

typedef struct {
    int scale;
    const char *method_name, *model_path, *blur;
    bool no_sct, no_limits;
    cbl_texts settings;

    cbl_upscale_config config;
    cbl_sct_options sct;
    bool estimates_blur; /* it matters, and neither the user nor the model has settled it */
    cbl_model *model;    /* loaded unless it is there already; the caller frees it */
} cbl_upscale_choice;
extern const cbl_option cbl_upscale_choice_table[];

/* These three fill `config`, and are called in this order. The first is only for a method without a guide. */
cbl_status cbl_choose_upscale_method(cbl_job *job, cbl_upscale_choice *c, cbl_error *err);
cbl_status cbl_apply_upscale_settings(cbl_job *job, cbl_upscale_choice *c, cbl_error *err);
cbl_status cbl_choose_blur(const cbl_job *job, cbl_upscale_choice *c, cbl_error *err);
/* After cbl_choose_blur, if that has set `estimates_blur`: estimates the blur from the cube, and sets `blur`
 * and the config's. */
cbl_status cbl_estimate_unstated_blur(cbl_job *job, cbl_upscale_choice *c, cbl_source *cube, cbl_error *err);
