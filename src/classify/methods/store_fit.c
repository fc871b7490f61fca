#include "classify/methods/store_fit.h"

#include <string.h>

cbl_status cbl_fit_store(cbl_fit *fit, const char *name, cbl_dtype type, int rank, const int *dims,
                         const void *data, cbl_error *err)
{
    void *stored = cbl_archive_add(&fit->model->state, name, type, rank, dims);
    if (!stored) return cbl_out_of_memory(err);
    size_t count = 1;
    for (int axis = 0; axis < rank; axis++) count *= dims[axis];
    memcpy(stored, data, count * cbl_dtype_size(type));
    fit->parameters += count;
    return CBL_OK;
}

cbl_status cbl_fit_record_options(cbl_fit *fit, json_t *options, cbl_error *err)
{
    return json_object_update_new(fit->model->options, options) ? cbl_out_of_memory(err) : CBL_OK;
}

void cbl_fit_set_pixels(cbl_fit *fit, size_t pixels)
{
    if (pixels < fit->pixels)
        cbl_notice(fit->job, "--minutes leaves time to train on only %zu pixels", pixels);
    fit->pixels = pixels;
}
