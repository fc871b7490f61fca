#include "upscale/method.h"

#include <strings.h>

#include "base/numbers.h"
#include "base/unknown_name.h"

const cbl_upscale_method *const cbl_upscale_methods[] = {
#define CBL_UPSCALE_METHOD(name) &cbl_method_##name,
#include "upscale/methods/list.h"
#undef CBL_UPSCALE_METHOD
    NULL,
};

const cbl_upscale_method *cbl_default_upscale_method(bool with_guide)
{
    const cbl_upscale_method *const *method = cbl_upscale_methods;
    while ((*method)->needs_guide != with_guide) method++;
    return *method;
}

cbl_status cbl_upscale_method_find(const cbl_upscale_method **method, const char *name, cbl_error *err)
{
    const char *names[CBL_COUNT(cbl_upscale_methods) - 1];
    for (int i = 0; i < CBL_COUNT(names); i++) {
        *method = cbl_upscale_methods[i];
        names[i] = (*method)->name;
        if (!name || strcasecmp(name, names[i]) == 0) return CBL_OK;
    }
    return cbl_fail_unknown(err, "upscaling method", name, names, CBL_COUNT(names));
}
