/* A build without LIBSVM runs support vector machines, but cannot train them. */
#include "base/absent.h"
#include "classify/methods/svm/svm.h"

static cbl_status refuse(cbl_error *err)
{
    return cbl_absent(err, CBL_ERR_USAGE, "training a support vector machine", "LIBSVM", "libsvm-dev");
}

cbl_status cbl_svm_tune(cbl_svm_setting *setting, const cbl_job *job, const cbl_samples *samples,
                        double deadline, cbl_error *err)
{
    (void)setting, (void)job, (void)samples, (void)deadline;
    return refuse(err);
}

cbl_status cbl_svm_train(cbl_archive *state, const cbl_job *job, const cbl_samples *samples,
                         cbl_svm_setting setting, cbl_error *err)
{
    (void)state, (void)job, (void)samples, (void)setting;
    return refuse(err);
}
