/* Where a network's time goes, for the job's profile. */
#pragma once

#include "base/job.h"
#include "nn/op.h"

/* Adds the time and the operations of a node's passes to the job's profile. `pass` is "forward" or
 * "backward", and `algorithm` may be NULL. Entries with the same name, algorithm and pass share a row. */
void cbl_profile_add(const cbl_job *job, const cbl_node *node, const char *algorithm, const char *pass,
                     double seconds, double flops);
