/* The upscaling pipeline: a first pass, then for each tile the method and SCT. */
#pragma once

#include "cube/tiling.h"
#include "upscale/method.h"

/* `noise` gets the deviation that was allowed for. Does not commit the sink. */
cbl_status cbl_upscale_cube(const cbl_job *job, const cbl_upscaling *upscaling, cbl_source *source,
                            cbl_sink *sink, double *noise, cbl_error *err);

/* The same in steps, for a cube that is still growing. */
typedef struct cbl_upscaler cbl_upscaler;

/* Makes the first pass over what the source has now. Free *upscaler even after a failure. */
cbl_status cbl_upscaler_open(cbl_upscaler **upscaler, const cbl_job *job, const cbl_upscaling *upscaling,
                             cbl_source *source, cbl_error *err);
/* Whether the first pass was blank, which leaves a network without a scale for its input, and so unused. */
bool cbl_upscaler_saw_nothing(const cbl_upscaler *upscaler);
/* With `more_to_come`, it allows for gaps that the first pass did not see. */
cbl_tiling cbl_upscaler_tiling(cbl_upscaler *upscaler, bool more_to_come);
void cbl_upscaler_free(cbl_upscaler *upscaler);
