/* Progress with time left, and cancellation. */
#pragma once

#include "base/job.h"

typedef struct {
    const cbl_job *job;
    const char *name;
    double start_time, start_fraction;
} cbl_task;

/* Seconds on a steady clock. */
double cbl_now(void);
/* `fraction` is the part already done, as when training resumes. */
cbl_task cbl_task_start(const cbl_job *job, const char *name, double fraction);
/* Tells the listener; call it from the job's own thread. Fails with CBL_ERR_CANCELLED when told to stop. */
cbl_status cbl_task_report(const cbl_task *task, double fraction, const char *detail, cbl_error *err);
