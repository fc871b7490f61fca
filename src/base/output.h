/* Output files that appear whole or not at all, and never replace an input. */
#pragma once

#include "base/job.h"
#include "base/temporary_folder.h"

/* Callbacks for a caller that keeps a record of a job's files. Each may refuse the step by failing. */
typedef struct cbl_file_hooks cbl_file_hooks;
struct cbl_file_hooks {
    cbl_status (*reads)(cbl_file_hooks *hooks, const char *path, cbl_error *err);
    /* Decides, in place of job->overwrite, whether an existing file may be replaced. */
    cbl_status (*replaces)(cbl_file_hooks *hooks, const char *path, cbl_error *err);
    /* `temporary` is complete, and about to become `path`. */
    cbl_status (*commits)(cbl_file_hooks *hooks, const char *temporary, const char *path, cbl_error *err);
};

/* GDAL reads side files without telling us. They have the name or stem of the main file and one of these
 * endings, in any letter case. The list ends with NULL. */
extern const char *const cbl_side_file_endings[];

/* Every reader calls this for each file that it uses, side files included. Fails unless the file exists. */
cbl_status cbl_note_input(cbl_job *job, const char *path, cbl_error *err);
/* Whether the job has read this file, under this name or another. */
bool cbl_is_input(const cbl_job *job, const char *path);

typedef struct {
    const char *path;      /* the final name */
    const char *temporary; /* an empty file of the same name in the temporary folder; NULL once finished */
    cbl_temporary_folder folder; /* any other files put there go with it */
    cbl_file_hooks *hooks;
    struct cbl_memory_file *memory_file; /* of a model that is kept in memory, which has no temporary file */
} cbl_output;

/* Reserves `path` for this job. Refuses an input (under any name) or its side file, another output, a folder,
 * a place that cannot be written, and an existing file unless the job may overwrite. Open the inputs first,
 * then the outputs, then do the long work. */
cbl_status cbl_output_open(cbl_output *output, cbl_job *job, const char *path, cbl_error *err);
/* The same for a model, which may also be kept in memory. */
cbl_status cbl_output_open_model(cbl_output *output, cbl_job *job, const char *path, cbl_error *err);
/* Names a file beside an output, such as its checkpoint. That is NULL if `output` is NULL or in memory. */
cbl_status cbl_path_beside(const char **path, cbl_job *job, const char *output, const char *ending,
                           cbl_error *err);
/* Renames the temporary file, which the caller has written and closed, into place. */
cbl_status cbl_output_commit(cbl_output *output, cbl_error *err);
/* The same for two files that are of use only together. If either fails, both stay as they were. */
cbl_status cbl_output_commit_pair(cbl_output *first, cbl_output *second, cbl_error *err);
/* Removes the temporary file. Harmless after a commit, and on a zeroed output. */
void cbl_output_discard(cbl_output *output);
