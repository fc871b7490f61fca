/* What an output folder remembers of each cube, in .cubelens/NAME.json:
 *
 *     source, settings   the cube's file, and the options
 *     inputs, outputs    the fingerprint of each file that was read and written, by its path from the folder
 *     earlier            outputs of other runs that were still as they had been made
 *     result             once all outputs are in place
 *
 * An output enters the record before it takes its name. So wherever a run is killed, the next knows its
 * files. */
#pragma once

#include "base/file_lock.h"
#include "base/output.h"
#include "batch/plan.h"

#define CBL_RECORD_FOLDER ".cubelens"

/* What the records of one call share. */
typedef struct {
    cbl_job *job;
    const char *folder; /* from the root */
    json_t *settings;   /* the caller's to fill, and the ledger's to release */
    json_t *prints;     /* of inputs so far, since cubes share their dark and white frames */
    json_t *protected;  /* the device and inode of each of the plan's files */
    cbl_task progress;
    double done;
} cbl_ledger;

cbl_status cbl_ledger_open(cbl_ledger *ledger, cbl_job *job, const cbl_many_plan *plan, const char *folder,
                           cbl_error *err);
/* If `value` names a file, the setting becomes its path from the folder, however it was spelt. */
cbl_status cbl_ledger_name_file(cbl_ledger *ledger, const char *setting, const char *value, cbl_error *err);
/* The setting becomes the file's content, wherever it lies. */
cbl_status cbl_ledger_hold_file(cbl_ledger *ledger, const char *setting, const char *path, cbl_error *err);
/* Whether some process works on it, or did when it was killed. */
bool cbl_ledger_is_busy(const cbl_ledger *ledger, const cbl_many_item *item);
/* Harmless when zeroed. */
void cbl_ledger_close(cbl_ledger *ledger);

typedef struct {
    cbl_file_hooks hooks; /* for the job that makes the outputs */
    json_t *result;       /* once they are up to date */

    cbl_ledger *ledger;
    const char *path;
    cbl_file_lock claim;
    json_t *old, *own;
    bool has_written;
    bool is_anothers; /* the old record is of another cube of this name */
    json_t *spoilt;   /* fingerprints of outputs that have changed since they were made */
    cbl_pool pool;
} cbl_record;

/* Waits for any other process that works on this name. Close the record even after a failure. */
cbl_status cbl_record_open(cbl_record *record, cbl_ledger *ledger, const cbl_many_item *item, cbl_error *err);
cbl_status cbl_record_finish(cbl_record *record, json_t *result, cbl_error *err);
void cbl_record_close(cbl_record *record);
