/* Detects the failures that matio does not return while it writes a file, such as a full disk. */
#pragma once

#include <stdbool.h>

/* Keeps matio and HDF5 from printing, and forgets earlier errors. Call it before using matio. */
void cbl_mat_capture_errors(void);
/* The first error that matio has logged on this thread since then, or NULL. */
const char *cbl_mat_logged_error(void);
/* Whether every element of the file is there in full. */
bool cbl_mat_is_complete(const char *path);
