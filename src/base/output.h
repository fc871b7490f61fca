/* Output files that appear whole or not at all, and never replace an input. */
#pragma once

#include "base/job.h"

/* Every reader calls this for each file that it uses, side files included. Fails unless the file exists. */
cbl_status cbl_note_input(cbl_job *job, const char *path, cbl_error *err);

typedef struct {
    const char *path;      /* the final name */
    const char *temporary; /* an empty file beside it, with the same extension; NULL once finished */
} cbl_output;

/* Reserves `path` for this job. Refuses an input (under any name), another output, a folder, a place that
 * cannot be written, and an existing file unless the job may overwrite. Open the inputs first, then the
 * outputs, then do the long work. */
cbl_status cbl_output_open(cbl_output *output, cbl_job *job, const char *path, cbl_error *err);
/* Renames the temporary file, which the caller has written and closed, into place. */
cbl_status cbl_output_commit(cbl_output *output, cbl_error *err);
/* Removes the temporary file. Harmless after a commit, and on a zeroed output. */
void cbl_output_discard(cbl_output *output);
