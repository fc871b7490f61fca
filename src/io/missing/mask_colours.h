/* A --mask from a paint program. It is read by its colours, not by the numbers that the file stores. */
#pragma once

#include "base/job.h"
#include "cube/source.h"

/* Gives one band that is 0 on the background and 1 on any paint. It leaves *mask NULL if the file is no
 * picture, or if its stored numbers already mean the same. */
cbl_status cbl_open_painted_mask(cbl_source **mask, cbl_job *job, const char *path, cbl_error *err);
