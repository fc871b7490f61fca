/* The upscaling pipeline: a first pass, then for each tile the method, SCT and the limits. */
#pragma once

#include "cube/tiling.h"
#include "upscale/method.h"

/* `noise` gets the deviation of the noise that was allowed for. This does not commit the sink. A source that
 * is held in memory cannot be read afterwards. */
cbl_status cbl_upscale_cube(const cbl_job *job, const cbl_upscale_config *config, cbl_source *source,
                            cbl_sink *sink, double *noise, cbl_error *err);

/* The same in steps, for a cube that is still growing. */
typedef struct cbl_upscale_pipeline cbl_upscale_pipeline;

/* Makes the first pass over the source, which it borrows. Free *pipeline even after a failure. */
cbl_status cbl_upscale_pipeline_open(cbl_upscale_pipeline **pipeline, const cbl_job *job,
                                     const cbl_upscale_config *config, cbl_source *source, cbl_error *err);
/* The tiles are those of the source if `growing` is NULL. Otherwise they are those of that cube, of which the
 * source was a part, and may have gaps and defects that the first pass did not see. */
cbl_tiling cbl_upscale_pipeline_tiling(cbl_upscale_pipeline *pipeline, const cbl_cube_info *growing);
void cbl_upscale_pipeline_free(cbl_upscale_pipeline *pipeline);
