/* An extreme learning machine on each pixel's own spectrum: fixed random units, and then ridge regression.
 * elm.h has the maths. A pixel costs O(units x (bands + classes)).
 * Our choices: the units are tanh, the logistic sigmoid centred on 0, and cross-validation on about 1,000
 * labels at most chooses their gain as well as lambda. */
#include "classify/methods/linear/elm/elm.h"

#include "classify/methods/store_fit.h"

typedef struct {
    cbl_elm_setting setting;
    int pixels;
    cbl_reduction reduction;
} elm_options;

static const cbl_option options[] = {
    {CBL_FLAG("units", elm_options, setting.units, INT), .initial = "1000", .min = 1, .max = 20000,
     .help = "random hidden units"},
    {CBL_FLAG("gain", elm_options, setting.gain, REAL), .min = 1e-3, .max = 1e3,
     .help = "steepness of the units; cross-validated unless given"},
    {CBL_FLAG("lambda", elm_options, setting.lambda, REAL), .min = 1e-7, .max = 1e4,
     .help = "regularisation; cross-validated unless given"},
    {CBL_FIELD(elm_options, pixels, INT), .initial = "100000", .min = 100, .max = 1e8,
     .help = "most labelled pixels to train on"},
    CBL_REDUCTION_OPTIONS(elm_options, reduction, "none", "30"),
    CBL_WINDOW_OPTION(elm_options, reduction),
    {0},
};

static cbl_status input(const void *values, cbl_method_input *wanted, cbl_error *err)
{
    const elm_options *o = values;
    (void)err;
    *wanted = (cbl_method_input){.reduction = o->reduction, .max_pixels = o->pixels};
    return CBL_OK;
}

static cbl_status fit(cbl_fit *run, cbl_error *err)
{
    cbl_elm_setting setting = ((const elm_options *)run->options)->setting;
    CBL_TRY(cbl_elm_fit(run, &setting, cbl_fit_deadline(run), err));
    return cbl_fit_record_options(run, json_pack("{sf sf}", "gain", setting.gain, "lambda", setting.lambda),
                                  err);
}

const cbl_classify_method cbl_method_elm = {
    .name = "elm",
    .summary = "extreme learning machine: ridge regression on random units of each pixel's spectrum",
    .source = "Huang, Zhou, Ding and Zhang, IEEE Trans. SMC B 42(2), 2012",
    .options = options,
    .options_size = sizeof(elm_options),
    .input = input,
    .fit = fit,
    .open = cbl_elm_open,
};
