/* A support vector machine on each pixel's own spectrum, with bands scaled to [-1, 1] and the kernel
 * exp(-gamma |x - y|^2). Every pair of classes has a machine, and the most votes win. Five-fold
 * cross-validation chooses C among powers of ten, and gamma among powers of two.
 * Source: Melgani and Bruzzone, IEEE TGRS 42(8), 2004; solved by LIBSVM (Chang and Lin, ACM TIST, 2011).
 * Our choices: the solver's time grows with the square of the labels or faster, so the search sees about
 * 2,000 of them at most, and the final fit `pixels`. The search has no fixed grid, and errors in small
 * classes count for more; tune.c has its rules. */
#include "classify/methods/svm/svm.h"

typedef struct {
    cbl_svm_options svm;
    cbl_reduction reduction;
} svm_options;

static const cbl_option options[] = {
    CBL_SVM_OPTIONS,
    CBL_REDUCTION_OPTIONS(svm_options, reduction, "none", "30"),
    CBL_WINDOW_OPTION(svm_options, reduction),
    {0},
};

static cbl_status input(const void *values, cbl_method_input *wanted, cbl_error *err)
{
    const svm_options *o = values;
    (void)err;
    *wanted = (cbl_method_input){.reduction = o->reduction, .max_pixels = o->svm.pixels};
    return CBL_OK;
}

const cbl_classify_method cbl_method_svm = {
    .name = "svm",
    .summary = "support vector machine with a Gaussian kernel, on each pixel's spectrum",
    .source = "Melgani and Bruzzone, IEEE TGRS 42(8), 2004",
    .options = options,
    .options_size = sizeof(svm_options),
    .input = input,
    .fit = cbl_svm_method_fit,
    .open = cbl_svm_open,
};
