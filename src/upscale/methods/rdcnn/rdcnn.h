/* The hooks that upscale with rdcnn, which run.c defines. The network takes the bicubic enlargement, with all
 * its bands, to the sharp cube. It sees standardised values (see cbl_standardise), so it serves any units. */
#pragma once

#include "upscale/method.h"

cbl_status cbl_rdcnn_open(cbl_upscale_context *ctx, cbl_error *err);
cbl_status cbl_rdcnn_enlarge(const cbl_upscale_context *ctx, const cbl_tile *in, cbl_tile *out,
                             cbl_error *err);
void cbl_rdcnn_close(cbl_upscale_context *ctx);
