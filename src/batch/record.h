/* What an output folder remembers of each cube, in .cubelens/NAME.json:
 *
 *     source, settings   the cube's file, and the options
 *     inputs, outputs    the fingerprint of each file that was read and written, by its path from the folder
 *     earlier            outputs of other runs that were still as they had been made
 *     result             once all outputs are in place
 *
 * An output is recorded before it is renamed into place. So wherever a run is killed, the next run knows
 * which files it wrote. */
#pragma once

#include "base/file_lock.h"
#include "base/output.h"
#include "batch/plan.h"

/* The records of one output folder, and the state that they share during one call. */
typedef struct {
    cbl_job *job;
    const char *folder;   /* an absolute path */
    json_t *settings;     /* the caller sets this, and cbl_record_store_close releases it */
    json_t *fingerprints; /* of the inputs so far, since cubes share dark and white frames */
    json_t *protected;    /* the device and inode of each of the plan's files */
    cbl_task progress;
    double done;
} cbl_record_store;

cbl_status cbl_record_store_open(cbl_record_store *store, cbl_job *job, const cbl_batch_plan *plan,
                                 const char *folder, cbl_error *err);
/* If `value` names a file, stores its path relative to the folder as the setting, so that other spellings of
 * the path compare equal. */
cbl_status cbl_record_store_set_path(cbl_record_store *store, const char *setting, const char *value,
                                     cbl_error *err);
/* Stores the file's fingerprint as the setting, so that only its content matters, and not its path. */
cbl_status cbl_record_store_set_fingerprint(cbl_record_store *store, const char *setting, const char *path,
                                            cbl_error *err);
/* Whether another process is working on this cube, or was killed while it did. */
bool cbl_record_store_is_busy(const cbl_record_store *store, const cbl_batch_item *item);
/* Does nothing for a zeroed struct. */
void cbl_record_store_close(cbl_record_store *store);

typedef struct {
    cbl_file_hooks hooks; /* for the job that makes the outputs */
    json_t *result;       /* set once the outputs are up to date */

    cbl_record_store *store;
    const char *path;
    cbl_file_lock lock;
    json_t *old, *current; /* the record that was found, and the one being built */
    bool has_written;
    bool is_of_other_cube; /* the old record belongs to another cube of the same name */
    json_t *changed;       /* fingerprints of outputs that have changed since they were made */
    cbl_pool pool;
} cbl_record;

/* Locks the cube's record, after waiting for any other process, and sets record->result if the outputs are up
 * to date. Close the record even after a failure. */
cbl_status cbl_record_open(cbl_record *record, cbl_record_store *store, const cbl_batch_item *item,
                           cbl_error *err);
/* Saves the record with the command's result, once all outputs are in place. */
cbl_status cbl_record_finish(cbl_record *record, json_t *result, cbl_error *err);
void cbl_record_close(cbl_record *record);
