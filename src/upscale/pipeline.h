/* The steps that upscale some rows of a cube. upscale.c takes them tile by tile, and lines.c line by line.
 *
 * The input is first prepared, and the method does its work on many rows at once. The result is then made a
 * few rows at a time, as it is too large for the cache: it is estimated, kept within the limits, and given
 * back its units, defects and gaps. */
#pragma once

#include "base/progress.h"
#include "upscale/interpolator.h"
#include "upscale/limits/limiter.h"
#include "upscale/prepared.h"
#include "upscale/upscale.h"

#define CBL_UPSCALE_TASK "upscaling"

/* What upscale.c keeps from one tile to the next. */
typedef struct {
    bool seeks_defects;
    int rings; /* of pixels, by which gaps are filled; 0 where there can be none */
    cbl_defects defects;
    uint8_t *ring;
    cbl_pool pool, ring_pool;
} cbl_upscale_tiles;

struct cbl_upscale_pipeline {
    const cbl_upscale_config *config;
    cbl_upscale_context ctx;
    cbl_prepared_cube prepared;
    cbl_limiter *limiter; /* NULL without limits */
    /* Packed matrices from the bands to `components`, and from `fine_components` back. Each may be NULL. */
    const float *to_components, *to_bands;
    bool has_writer; /* another thread writes the result while it is made */
    cbl_task task;
    double done, tile_share; /* of the whole cube */
    cbl_pool pool, matrix_pool;

    /* The caller fills these, and the context's footprint. Their numbers of bands are set already. */
    cbl_tile x;          /* the prepared input, with its gaps filled */
    cbl_tile components; /* of that: those that the method enlarges, and then those that SCT corrects */
    uint8_t *ring;       /* as cbl_fill_gaps leaves it for `x`; NULL if there were no gaps */
    const cbl_defects *defects;
    /* Optional: slides all those down, before these rows of the small grid are estimated. */
    cbl_status (*slide)(void *context, int row, int rows, cbl_error *err);
    void *slide_context;

    cbl_interpolator interpolator;
    cbl_tile fine_components; /* what the method adds to their interpolation */
    cbl_tile enlarged;        /* the result of `enlarge`, after SCT */
    cbl_tile *out;
    cbl_pool fine_pool, enlarged_pool;

    cbl_upscale_tiles tiles;
};

/* Whether the method writes straight to the output, and so needs all of a core at once. */
static inline bool cbl_pipeline_is_direct(const cbl_upscale_pipeline *p)
{
    return p->config->method->enlarge && !p->config->sct;
}

/* The margin of bicubic interpolation and SCT, and that of those with the method. */
int cbl_pipeline_interpolation_margin(const cbl_upscale_pipeline *p);
int cbl_pipeline_margin(const cbl_upscale_pipeline *p);
/* The memory of the method and of the first pass's results, and that of emitting, for a core with its margin.
 */
double cbl_pipeline_method_bytes(const cbl_upscale_pipeline *p, cbl_tile_size size);
double cbl_pipeline_emit_bytes(const cbl_upscale_pipeline *p, cbl_tile_size size);

/* Has the method work on the part of `window` that is near data. The input has its margin as far as `within`
 * reaches. */
cbl_status cbl_pipeline_run_method(cbl_upscale_pipeline *p, cbl_window window, cbl_window within,
                                   cbl_error *err);
/* The window that must be estimated for a core. */
cbl_window cbl_pipeline_reach(const cbl_upscale_pipeline *p, cbl_window core, cbl_window within);
/* Starts at the top of a core. */
cbl_status cbl_pipeline_start(cbl_upscale_pipeline *p, cbl_window core, cbl_window within, cbl_error *err);
/* Fills `out`, which is the next rows of the enlarged core. */
cbl_status cbl_pipeline_emit(cbl_upscale_pipeline *p, cbl_tile *out, cbl_error *err);
