/* Non-local means (Buades, Coll and Morel, CVPR 2005), with the constants of NSSR: each pixel is tied to the
 * ten within 18 pixels whose 3 x 3 patches of the guide are most like its own. */
#pragma once

#include "upscale/methods/unmixing/fusion.h"

enum { CBL_MATCHES = 10 };

typedef struct {
    int32_t *pixels; /* CBL_MATCHES for each pixel, the best first */
    float *weights;  /* likewise; they sum to 1 */
} cbl_nonlocal;

/* Reports progress between the two shares. */
cbl_status cbl_nonlocal_find(cbl_nonlocal *matches, cbl_fusion *f, double from, double to, cbl_error *err);
void cbl_nonlocal_average(const cbl_nonlocal *matches, const cbl_job *job, const cbl_tile *from,
                          cbl_tile *to);
