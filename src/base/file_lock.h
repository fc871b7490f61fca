/* The sole right to some work among processes: a locked file, which exists only while it is held. The system
 * frees the lock however its holder ends. On a file system without locks, everybody gets the claim. */
#pragma once

#include "base/progress.h"

/* A zeroed claim is not held. */
typedef struct {
    const char *path;
    int file;
} cbl_file_lock;

/* Sleeps while another process holds it, reporting `fraction` of `task` so that it can be cancelled. Borrows
 * `path`. */
cbl_status cbl_file_lock_acquire(cbl_file_lock *claim, const char *path, const cbl_task *task,
                                 double fraction, cbl_error *err);
void cbl_file_lock_release(cbl_file_lock *claim);
