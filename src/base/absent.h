/* For the files under absent/, which stand in for those that need a library that the build lacks.
 * cmake/Dependencies.cmake swaps them. */
#pragma once

#include "base/error.h"

/* `what` needs the library; `package` is Debian's. */
#define cbl_absent(err, status, what, library, package)                                                      \
    cbl_fail(err, status,                                                                                    \
             "%s needs %s, which this build of cubelens lacks; install it (on Debian, %s) and build "        \
             "cubelens again",                                                                               \
             what, library, package)
