#include "upscale/unguided.h"

#include <stdlib.h>

#include "upscale/shipped.h"

cbl_status cbl_unguided_open(cbl_unguided *unguided, const cbl_upscale_config *guided, cbl_error *err)
{
    const cbl_upscale_method *method = cbl_default_upscale_method(false);
    *unguided = (cbl_unguided){.config = *guided, .options = calloc(1, method->run_options_size)};
    if (!unguided->options) return cbl_out_of_memory(err);
    cbl_option_defaults(method->run_options, unguided->options);
    CBL_TRY(cbl_shipped_model_load(&unguided->model, method->name, guided->scale, method->any_blur, err));
    unguided->config.method = method;
    unguided->config.model = unguided->model;
    unguided->config.options = unguided->options;
    unguided->config.guide = NULL;
    cbl_option_defaults(cbl_sct_option_table, &unguided->sct);
    if (guided->method->skips_sct) unguided->config.sct = &unguided->sct;
    return CBL_OK;
}

void cbl_unguided_close(cbl_unguided *unguided)
{
    cbl_model_free(unguided->model);
    free(unguided->options);
    *unguided = (cbl_unguided){0};
}
