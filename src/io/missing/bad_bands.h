/* Decides which bands of a cube are bad: those that its file flags, those that --bad-bands lists, and those
 * that hold no data. */
#pragma once

#include "io/format.h"

/* Sets the reader's `bad_bands`. `listed` is the text of --bad-bands, or NULL. */
cbl_status cbl_resolve_bad_bands(cbl_reader *reader, const cbl_job *job, const char *listed, cbl_error *err);
