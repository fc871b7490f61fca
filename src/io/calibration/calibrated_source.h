/* A file with the user's reference frames and mask applied. */
#pragma once

#include "io/format.h"

/* Any may be NULL. */
typedef struct {
    cbl_reader *dark, *white;
    cbl_source *mask;
} cbl_corrections;

/* In open.c, for a reader that has no file, and whose staging is allocated. Takes it, even on failure. */
cbl_status cbl_source_of_reader(cbl_source **source, cbl_reader *reader, cbl_job *job,
                                const cbl_read_options *options, cbl_error *err);

/* On success, the source owns `file` and the mask. The frames are not needed after the call. */
cbl_status cbl_correct(cbl_source **source, cbl_reader *file, cbl_corrections corrections, const cbl_job *job,
                       cbl_error *err);
/* Lets a window that came later count towards the level at which the detector clips. Does nothing to a source
 * without reference frames. */
cbl_status cbl_watch_saturation(cbl_source *source, cbl_window window, cbl_error *err);
