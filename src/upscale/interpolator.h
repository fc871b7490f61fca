/* Bicubic interpolation with SCT, from the top of a window down. Where Z is the bicubic enlargement of X, all
 * but the last step of SCT happen on the small grid; see upscale/sct.h. They are done a strip at a time, and
 * only near data. */
#pragma once

#include "cube/tiling_spec.h"
#include "upscale/footprint.h"
#include "upscale/sct.h"

enum { CBL_INTERPOLATOR_ROWS = 32 }; /* small rows in a strip, where memory is not short */

/* Its owner sets the first group of fields, zeroes the rest, and frees the pool. */
typedef struct {
    const cbl_sct *sct; /* NULL for none */
    int scale, strip_rows;
    /* X has no gaps. SCT's error is measured in `measured`, which is X or the components that the damping
     * takes. Both may slide down between the calls. */
    const cbl_tile *x, *measured;
    const cbl_footprint *footprint;

    cbl_filter bicubic, round_trip;
    /* Strips of X - Dn Z, and of what `up` enlarges. The latter includes X if `up` is bicubic. */
    cbl_tile error, presharpened;
    cbl_window core;
    float *blocks; /* one for each thread */
    size_t block_values;
    cbl_pool pool;
} cbl_interpolator;

/* Starts on the window `core`, which has its margin as far as `within` reaches. */
cbl_status cbl_interpolator_start(cbl_interpolator *it, const cbl_job *job, cbl_window core,
                                  cbl_window within, cbl_error *err);
/* Prepares for up to a strip's rows of the small grid, none of them above the last call's first. */
cbl_status cbl_interpolator_advance(cbl_interpolator *it, const cbl_job *job, int row, int rows,
                                    cbl_error *err);
/* Fills a part of `out`, within the prepared rows. Values are right up to one small pixel from data, and
 * finite beyond. Threads may fill different parts at once. */
cbl_status cbl_interpolator_fill(const cbl_interpolator *it, const cbl_job *job, cbl_tile *out,
                                 cbl_window part, cbl_error *err);
/* Its working memory. Of the tiles, only the bands need be set. */
double cbl_interpolator_bytes(const cbl_interpolator *it, const cbl_job *job, cbl_tile_size size);
