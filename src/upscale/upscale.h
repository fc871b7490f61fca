/* The upscaling pipeline: a first pass, then for each tile the method and SCT. */
#pragma once

#include "cube/sink.h"
#include "upscale/method.h"
#include "upscale/sct.h"

typedef struct {
    const cbl_upscale_method *method;
    const cbl_model *model; /* for a method that learns */
    int scale;
    const cbl_sct_options *sct; /* NULL for none */
    cbl_filter blur;            /* that SCT assumes */
} cbl_upscaling;

/* `noise` gets the deviation that SCT allowed for. Does not commit the sink. */
cbl_status cbl_upscale_cube(const cbl_job *job, const cbl_upscaling *upscaling, cbl_source *source,
                            cbl_sink *sink, double *noise, cbl_error *err);
