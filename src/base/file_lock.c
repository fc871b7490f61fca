#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier): for flock */
#include "base/file_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* The last holder removes the file, perhaps after we have opened it. */
static bool is_still_named(int file, const char *path)
{
    struct stat opened, named;
    return !fstat(file, &opened) && !stat(path, &named) && opened.st_ino == named.st_ino;
}

cbl_status cbl_file_lock_acquire(cbl_file_lock *lock, const char *path, const cbl_task *task, double fraction,
                                 cbl_error *err)
{
    *lock = (cbl_file_lock){0};
    for (;;) {
        const int file = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        /* In a folder that cannot be written, writing an output will fail later with a better message. */
        if (file < 0) return CBL_OK;
        const bool is_free = !flock(file, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK;
        if (is_free && is_still_named(file, path)) {
            *lock = (cbl_file_lock){path, file};
            return CBL_OK;
        }
        close(file);
        CBL_TRY(cbl_task_report(task, fraction, "waiting for another process", err));
        nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    }
}

void cbl_file_lock_release(cbl_file_lock *lock)
{
    if (!lock->path) return;
    unlink(lock->path);
    close(lock->file);
    lock->path = NULL;
}
