/* cbl_add_gram on our own kernels. OpenBLAS keeps a small one to one thread, and may not know the processor.
 */
#pragma once

#include "base/job.h"

void cbl_add_small_gram(const cbl_job *job, double *sum, const double *x, int count, int size);
