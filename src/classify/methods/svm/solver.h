/* The call into LIBSVM. */
#pragma once

#include <svm.h>

#include "classify/methods/svm/svm.h"

/* LIBSVM prints to stdout unless told otherwise, and can only be told for the whole process. Call this
 * outside parallel regions. */
void cbl_svm_silence(void);
/* `kernel` is RBF, LINEAR or PRECOMPUTED. The result points into the problem's rows. */
struct svm_model *cbl_svm_solve(const struct svm_problem *problem, int kernel, cbl_svm_setting setting,
                                size_t cache_bytes);
