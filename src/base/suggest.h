/* The answer to a mistyped name. */
#pragma once

#include "base/error.h"

/* Fails with CBL_ERR_USAGE and "unknown KIND 'NAME'; did you mean 'NEAREST'?". Where no name is near, the
 * message lists them all. */
cbl_status cbl_fail_unknown(cbl_error *err, const char *kind, const char *name, const char *const *names,
                            int count);
