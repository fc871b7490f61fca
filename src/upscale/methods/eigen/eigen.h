/* The hooks that upscale with eigen, which run.c defines. The method is described in eigen.c. */
#pragma once

#include "upscale/method.h"

typedef struct {
    int components, passes; /* with 0 passes, their number depends on the cube's size */
} cbl_eigen_run_options;

cbl_status cbl_eigen_open(cbl_upscale_context *ctx, cbl_error *err);
cbl_status cbl_eigen_analyse(cbl_upscale_context *ctx, cbl_source *source, cbl_error *err);
cbl_status cbl_eigen_enlarge_components(const cbl_upscale_context *ctx, cbl_pool *pool, const cbl_tile *small,
                                        cbl_window core, cbl_tile *fine, cbl_error *err);
void cbl_eigen_close(cbl_upscale_context *ctx);
