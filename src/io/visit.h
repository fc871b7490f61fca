/* A light pass over a source's values, for the checks that are made while a file is being opened. */
#pragma once

#include "base/job.h"
#include "cube/source.h"

/* Is called for each piece of the source. The tile has values, but no validity flags. Returning false ends
 * the pass. */
typedef bool cbl_visitor(void *context, const cbl_tile *tile);
cbl_status cbl_visit_values(cbl_source *source, const cbl_job *job, cbl_visitor *visit, void *context,
                            cbl_error *err);
