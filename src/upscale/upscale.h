/* The upscaling pipeline: a first pass, then for each tile the method and SCT. */
#pragma once

#include "cube/tiling.h"
#include "upscale/method.h"

/* `noise` gets the deviation of the noise that was allowed for. This does not commit the sink. */
cbl_status cbl_upscale_cube(const cbl_job *job, const cbl_upscale_config *config, cbl_source *source,
                            cbl_sink *sink, double *noise, cbl_error *err);

/* The same in steps, for a cube that is still growing. */
typedef struct cbl_upscale_pipeline cbl_upscale_pipeline;

/* Makes the first pass over what the source has now. Free *pipeline even after a failure. */
cbl_status cbl_upscale_pipeline_open(cbl_upscale_pipeline **pipeline, const cbl_job *job,
                                     const cbl_upscale_config *config, cbl_source *source, cbl_error *err);
/* Whether the method has a network, and the first pass found no variation by which to scale its input. */
bool cbl_upscale_pipeline_is_blank(const cbl_upscale_pipeline *pipeline);
/* With `more_to_come`, it allows for gaps that the first pass did not see. */
cbl_tiling cbl_upscale_pipeline_tiling(cbl_upscale_pipeline *pipeline, bool more_to_come);
void cbl_upscale_pipeline_free(cbl_upscale_pipeline *pipeline);
