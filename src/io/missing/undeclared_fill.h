/* Detects a fill value that the file does not declare. A scene that is rotated on its grid has fill in its
 * corners, and an array that was saved from it has lost the no-data value. */
#pragma once

#include "base/job.h"
#include "cube/source.h"

static inline bool cbl_is_common_fill(float value)
{
    return value == -9999 || value == INT16_MIN;
}

/* Suggests --nodata in a notice if the first pixel has a common fill value in every band. */
cbl_status cbl_warn_of_undeclared_fill(cbl_source *source, const cbl_job *job, cbl_error *err);
