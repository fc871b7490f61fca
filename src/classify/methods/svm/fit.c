#include "classify/methods/svm/svm.h"

#include <math.h>

#include "base/progress.h"
#include "classify/methods/store_fit.h"

enum { TRIAL_PIXELS = 1000 };

/* LIBSVM cannot be stopped, so time a small fit and lower `most` to what should end by the deadline. */
static cbl_status fit_into_time(size_t *most, const cbl_fit *run, cbl_svm_setting setting, double deadline,
                                cbl_error *err)
{
    if (isinf(deadline) || *most <= TRIAL_PIXELS) return CBL_OK;
    cbl_samples few;
    CBL_TRY(cbl_samples_draw(&few, run->scratch, &run->samples, TRIAL_PIXELS, run->job->seed, err));
    cbl_archive discarded = {0};
    const double start = cbl_now();
    cbl_status status = cbl_svm_train(&discarded, run->job, &few, setting, err);
    const double end = cbl_now(), growth = 2.3;
    cbl_archive_free(&discarded);
    double affordable = TRIAL_PIXELS * pow(fmax(1, (deadline - end) / (end - start)), 1 / growth);
    *most = (size_t)fmin((double)*most, affordable);
    return status;
}

cbl_status cbl_svm_fit(cbl_fit *fit, cbl_svm_setting *setting, double deadline, cbl_error *err)
{
    CBL_TRY(cbl_svm_tune(setting, fit->job, &fit->samples, (cbl_now() + deadline) / 2, err));
    size_t most = fit->pixels;
    CBL_TRY(fit_into_time(&most, fit, *setting, deadline, err));
    cbl_samples chosen;
    CBL_TRY(cbl_samples_draw(&chosen, fit->scratch, &fit->samples, most, fit->job->seed, err));
    cbl_fit_used(fit, chosen.patches.count);
    cbl_archive *state = &fit->model->state;
    const int first = state->count;
    CBL_TRY(cbl_svm_train(state, fit->job, &chosen, *setting, err));
    for (int i = first; i < state->count; i++) fit->parameters += state->arrays[i].count;
    return CBL_OK;
}

cbl_status cbl_svm_method_fit(cbl_fit *fit, cbl_error *err)
{
    cbl_svm_setting setting = ((const cbl_svm_options *)fit->options)->setting;
    CBL_TRY(cbl_svm_fit(fit, &setting, cbl_fit_deadline(fit), err));
    const double gamma = fmax(1e-6, fmin(1e3, setting.gamma)); /* as an option, it must stay in range */
    return cbl_fit_record(fit, json_pack("{sf sf}", "c", setting.c, "gamma", gamma), err);
}
