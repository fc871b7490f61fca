/* Holds a cube in memory, for a job that would otherwise read it many times. */
#pragma once

#include "base/job.h"
#include "cube/source.h"

/* Reads all of `cube`, whose metadata it borrows. *held stays NULL if that would take more than a small part
 * of the job's budget. Free it even after a failure. */
cbl_status cbl_hold_cube(cbl_source **held, cbl_job *job, cbl_source *cube, cbl_error *err);
