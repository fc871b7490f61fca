/* --dark and --white: a source that calibrates a cube as it is read. */
#pragma once

#include "io/format.h"

/* On success, the source owns `cube`. One of the frames may be NULL, and neither is needed after the call. */
cbl_status cbl_calibrate(cbl_source **source, cbl_reader *cube, cbl_reader *dark, cbl_reader *white,
                         const cbl_job *job, cbl_error *err);
/* Updates the saturation levels with rows that have arrived since the source was opened. It does nothing to a
 * source that cbl_calibrate did not make. */
cbl_status cbl_update_saturation(cbl_source *source, cbl_window window, cbl_error *err);
