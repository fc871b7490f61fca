/* A mask from a paint program, which is read by its look and not by its numbers. */
#pragma once

#include "base/job.h"
#include "cube/source.h"

/* One band that is 0 on the background and 1 on any paint. Leaves *mask NULL for a file whose stored numbers
 * say the same, and for one that is no picture. */
cbl_status cbl_open_painted_mask(cbl_source **mask, cbl_job *job, const char *path, cbl_error *err);
