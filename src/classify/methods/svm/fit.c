/* The course of an SVM's training: tune, take as many samples as time allows, and train. */
#include "classify/methods/svm/svm.h"

#include <math.h>

#include "base/progress.h"
#include "classify/methods/store_fit.h"

enum { TRIAL_PIXELS = 1000 };
/* LIBSVM's time is taken to grow as this power of the number of samples: somewhat faster than their square.
 */
static const double TIME_EXPONENT = 2.3;

/* LIBSVM cannot be stopped, so time a small fit and lower `max_samples` to what should end by the deadline.
 */
static cbl_status limit_to_deadline(size_t *max_samples, const cbl_fit *run, cbl_svm_setting setting,
                                    double deadline, cbl_error *err)
{
    if (isinf(deadline) || *max_samples <= TRIAL_PIXELS) return CBL_OK;
    cbl_samples trial;
    CBL_TRY(cbl_samples_subsample(&trial, run->scratch, &run->samples, TRIAL_PIXELS, run->job->seed, err));
    cbl_archive discarded = {0};
    const double start = cbl_now();
    cbl_status status = cbl_svm_train(&discarded, run->job, &trial, setting, err);
    const double end = cbl_now();
    cbl_archive_free(&discarded);
    double affordable = TRIAL_PIXELS * pow(fmax(1, (deadline - end) / (end - start)), 1 / TIME_EXPONENT);
    *max_samples = (size_t)fmin((double)*max_samples, affordable);
    return status;
}

cbl_status cbl_svm_fit(cbl_fit *fit, cbl_svm_setting *setting, double deadline, cbl_error *err)
{
    CBL_TRY(cbl_svm_tune(setting, fit->job, &fit->samples, (cbl_now() + deadline) / 2, err));
    size_t max_samples = fit->pixels;
    CBL_TRY(limit_to_deadline(&max_samples, fit, *setting, deadline, err));
    cbl_samples chosen;
    CBL_TRY(cbl_samples_subsample(&chosen, fit->scratch, &fit->samples, max_samples, fit->job->seed, err));
    cbl_fit_set_pixels(fit, chosen.patches.count);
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
    return cbl_fit_record_options(fit, json_pack("{sf sf}", "c", setting.c, "gamma", gamma), err);
}
