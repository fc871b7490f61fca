/* A lock among processes, held on a file that exists only meanwhile. The system
 * frees the lock however its holder ends. On a file system without locks, every process gets the lock. */
#pragma once

#include "base/progress.h"

/* A zeroed lock is not held. */
typedef struct {
    const char *path;
    int file;
} cbl_file_lock;

/* Sleeps while another process holds it, reporting `fraction` of `task` so that it can be cancelled. Borrows
 * `path`. */
cbl_status cbl_file_lock_acquire(cbl_file_lock *lock, const char *path, const cbl_task *task, double fraction,
                                 cbl_error *err);
void cbl_file_lock_release(cbl_file_lock *lock);
