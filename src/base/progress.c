#include "base/progress.h"

#include <math.h>
#include <time.h>

double cbl_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

cbl_task cbl_task_start(const cbl_job *job, const char *name, double fraction)
{
    return (cbl_task){.job = job, .name = name, .start_time = cbl_now(), .start_fraction = fraction};
}

cbl_status cbl_task_report(const cbl_task *task, double fraction, const char *detail, cbl_error *err)
{
    const cbl_listener *listener = cbl_current_listener(task->job);
    if (!listener->progress) return CBL_OK;
    fraction = fmin(fmax(fraction, 0), 1);
    double done = fraction - task->start_fraction, elapsed = cbl_now() - task->start_time;
    cbl_progress progress = {
        .task = task->name ? task->name : "working",
        .detail = detail ? detail : "",
        .fraction = fraction,
        .seconds_left = done > 0 ? elapsed * (1 - fraction) / done : -1,
    };
    if (listener->progress(listener->user, &progress)) return CBL_OK;
    return cbl_fail(err, CBL_ERR_CANCELLED, "cancelled while %s", progress.task);
}
