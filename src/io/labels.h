/* Label files: any one-band raster of class ids. */
#pragma once

#include "io/io.h"
#include "labels/labels.h"

/* Fails when no pixel is labelled. The caller frees `labels`, even after a failure. */
cbl_status cbl_read_labels(cbl_labels *labels, cbl_job *job, const char *path, cbl_error *err);
/* Creates, fills and flushes a map. The caller commits and frees the sink, which `labels` must outlive. */
cbl_status cbl_write_labels(cbl_sink **sink, cbl_job *job, const char *path, const cbl_labels *labels,
                            const cbl_write_options *options, cbl_error *err);
