#include "classify/method.h"

#include <math.h>
#include <strings.h>

#include "base/numbers.h"
#include "base/unknown_name.h"

const cbl_classify_method *const cbl_classify_methods[] = {
#define CBL_CLASSIFY_METHOD(name) &cbl_method_##name,
#include "classify/methods/list.h"
    NULL,
};

cbl_status cbl_classify_method_find(const cbl_classify_method **method, const char *name, cbl_error *err)
{
    const char *names[CBL_COUNT(cbl_classify_methods) - 1];
    for (int i = 0; i < CBL_COUNT(names); i++) {
        *method = cbl_classify_methods[i];
        names[i] = (*method)->name;
        if (!name || strcasecmp(name, names[i]) == 0) return CBL_OK;
    }
    return cbl_fail_unknown(err, "classification method", name, names, CBL_COUNT(names));
}

double cbl_fit_deadline(const cbl_fit *fit)
{
    const cbl_train_options *limits = fit->limits;
    const char *name = fit->model->method;
    if (limits->steps) cbl_notice(fit->job, "%s trains until it converges, so --steps has no effect", name);
    if (limits->resume) cbl_notice(fit->job, "%s keeps no checkpoint, so it trains from the start", name);
    return isnan(limits->minutes) ? INFINITY : limits->start_time + 60 * limits->minutes;
}
