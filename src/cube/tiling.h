/* The tile scheduler: streams a source through a function, within the job's memory budget. */
#pragma once

#include "base/job.h"
#include "cube/sink.h"
#include "cube/source.h"
#include "cube/tiling_spec.h"

/* Covers the source once, in full-width strips where they fit. `sink` may be NULL, for a pass that only
 * reads. It does not commit the sink. When the job has several threads, another one reads and writes
 * while the functions run, so they must leave `source`, `sink` and whatever those are views of alone. */
cbl_status cbl_run_tiles(const cbl_job *job, cbl_source *source, cbl_sink *sink, const cbl_tiling *tiling,
                         cbl_error *err);
/* Writes all of the source to the sink, which it does not commit. */
cbl_status cbl_copy_cube(const cbl_job *job, cbl_source *source, cbl_sink *sink, const char *task,
                         cbl_error *err);
