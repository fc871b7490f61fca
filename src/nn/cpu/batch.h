/* Runs a plan on whole tensors on the CPU, forward and backward. This is the back end behind nn/net.h, which
 * describes the functions. */
#pragma once

#include "nn/cpu/executor.h"

cbl_status cbl_batch_compile(cbl_executor *executor, const cbl_job *job, const cbl_plan *plan,
                             const cbl_kernels *kernels, cbl_error *err);
void cbl_batch_seed(cbl_executor *executor, uint64_t seed);
void cbl_batch_forward(cbl_executor *executor);
void cbl_batch_backward(cbl_executor *executor);
