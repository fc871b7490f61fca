/* Keeps an enlargement Z within the bounds of bounds.h, without changing what reducing it gives.
 *
 * The nearest image within the bounds that reduces to Dn Z is clip(Z + Dn' u), for the u on the small grid
 * that solves Dn (clip(Z + Dn' u) - Z) = 0. So what is cut from a pixel goes to those around it. We take a
 * few rounds of Chebyshev's iteration towards u, with the blur cut off at one input pixel. Each round then
 * reaches one pixel further, so tiles give the result of the whole, and rows can stream through. Only the
 * cells and bands near a violation are worked on. A cell that touches no data has no bounds. */
#pragma once

#include "cube/tiling_spec.h"
#include "upscale/first_pass.h"
#include "upscale/footprint.h"
#include "upscale/limits/bounds.h"

/* The small pixels of Z that are read on each side of a core. The input is read CBL_BOUNDS_MARGIN further, as
 * it is for any interpolation. */
enum { CBL_LIMITS_REACH = 6, CBL_LIMITS_KEPT_ROWS = CBL_LIMITS_REACH - 1 + CBL_BOUNDS_MARGIN };

typedef struct cbl_limiter cbl_limiter;

/* Gives the enlargement that is to be limited, from the top down and within the reach of the core. */
typedef struct {
    /* Comes before `fill` is asked for these rows of the small grid. */
    cbl_status (*advance)(void *context, int row, int rows, cbl_error *err);
    /* Fills a part of `z`, which lies within two small pixels of data. Several threads call it at once. */
    cbl_status (*fill)(void *context, const cbl_job *job, cbl_tile *z, cbl_window part, cbl_error *err);
    void *context;
} cbl_estimator;

typedef struct {
    const cbl_cube_info *info;
    const cbl_cube_statistics *statistics;
    double noise;                   /* the deviation of the input's */
    const cbl_sensor_range *ranges; /* for each band, in the tiles' units */
    const cbl_filter *blur;
    cbl_source *guide; /* may be NULL */
    cbl_estimator estimator;
    int threads; /* the most that any job of cbl_limiter_emit has */
} cbl_limiter_setup;

/* It borrows the setup's guide and context. Free *limiter even after a failure. */
cbl_status cbl_limiter_new(cbl_limiter **limiter, const cbl_limiter_setup *setup, cbl_error *err);
void cbl_limiter_free(cbl_limiter *limiter);
/* Its working memory. */
double cbl_limiter_bytes(const cbl_limiter *limiter, cbl_tile_size size);

/* Starts on a window, which is a core with its reach. `x` is the input, with its gaps filled. It is borrowed,
 * like its footprint, and may slide down when the estimator advances, if it keeps CBL_LIMITS_KEPT_ROWS above.
 */
cbl_status cbl_limiter_start(cbl_limiter *limiter, const cbl_tile *x, const cbl_footprint *footprint,
                             cbl_window window, cbl_error *err);
/* For a growing cube without a guide: the window now ends before the row `end`. Rows within the reach of that
 * must not be emitted while it may grow further. */
void cbl_limiter_extend(cbl_limiter *limiter, int end);
/* Fills `out`, which is the next rows of the enlarged core, wherever it lies over data. */
cbl_status cbl_limiter_emit(cbl_limiter *limiter, const cbl_job *job, cbl_tile *out, cbl_error *err);
