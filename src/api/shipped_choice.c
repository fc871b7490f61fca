#include "api/shipped_choice.h"

#include "upscale/method.h"
#include "upscale/shipped.h"

cbl_status cbl_read_model_or_shipped(cbl_model **model, cbl_job *job, const char *path,
                                     const char *method_name, int scale, cbl_error *err)
{
    if (path && (method_name || scale))
        return cbl_fail(err, CBL_ERR_USAGE,
                        "--method and --scale name shipped weights; leave out them or the model");
    if (path) return cbl_model_read(model, job, path, err);
    if (!scale)
        return cbl_fail(err, CBL_ERR_USAGE, "give a model, or --scale and --method for shipped weights");
    const cbl_upscale_method *method;
    CBL_TRY(cbl_upscale_method_find(&method, method_name, err));
    if (!method->fit)
        return cbl_fail(err, CBL_ERR_USAGE, "%s has no network, and so no weights", method->name);
    return cbl_shipped_model_load(model, method->name, scale, false, err);
}
