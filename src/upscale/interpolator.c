#include "upscale/interpolator.h"

#include <omp.h>

#include "base/reserve.h"
#include "cube/sliding_tile.h"
#include "kernels/kernels.h"
#include "upscale/frequency_response.h"

enum { BLOCK_ROWS = 8 };

static int block_cols(int bands)
{
    return cbl_block_cols((size_t)BLOCK_ROWS * bands);
}

/* The values of the buffers, for a core with its input. */
typedef struct {
    size_t error, presharpened, block;
} buffer_sizes;

static buffer_sizes sizes_for(const cbl_interpolator *it, cbl_tile_size size)
{
    size.core.rows = CBL_MIN(size.core.rows, it->strip_rows);
    const int margin = cbl_filter_margin(&it->sct->up), bands = it->x->bands, measured = it->measured->bands;
    const cbl_window strip = cbl_size_with_margin(size, margin),
                     error = cbl_size_with_margin(size, margin + cbl_filter_margin(&it->sct->inverse));
    return (buffer_sizes){.error = cbl_round_up(cbl_window_pixels(error) * measured, CBL_CACHE_LINE),
                          .presharpened = cbl_round_up(cbl_window_pixels(strip) * bands, CBL_CACHE_LINE),
                          .block = (size_t)BLOCK_ROWS * CBL_MIN(block_cols(bands), strip.cols) * measured};
}

double cbl_interpolator_bytes(const cbl_interpolator *it, const cbl_job *job, cbl_tile_size size)
{
    if (!it->sct) return 0;
    const buffer_sizes sizes = sizes_for(it, size);
    return (double)(sizes.error + sizes.presharpened + job->threads * sizes.block) * sizeof(float);
}

static cbl_tile empty_strip(cbl_window bounds, int bands, float *values)
{
    bounds.rows = 0;
    return (cbl_tile){.window = bounds, .bands = bands, .values = values};
}

cbl_status cbl_interpolator_start(cbl_interpolator *it, const cbl_job *job, cbl_window core,
                                  cbl_window within, cbl_error *err)
{
    const cbl_sct *sct = it->sct;
    it->bicubic = cbl_bicubic_enlarge(it->scale);
    it->core = core;
    if (!sct) return CBL_OK;
    it->round_trip = cbl_round_trip(&sct->down, &it->bicubic);
    const buffer_sizes sizes = sizes_for(it, (cbl_tile_size){core, within});
    float *memory =
        cbl_pool_reserve(&it->pool, it->error.values,
                         (sizes.error + sizes.presharpened + job->threads * sizes.block) * sizeof(float));
    if (!memory) return cbl_out_of_memory(err);
    const cbl_window bounds = cbl_window_grow(core, cbl_filter_margin(&sct->up), within);
    it->error = empty_strip(cbl_window_grow(bounds, cbl_filter_margin(&sct->inverse), within),
                            it->measured->bands, memory);
    it->presharpened = empty_strip(bounds, it->x->bands, memory + sizes.error);
    it->blocks = memory + sizes.error + sizes.presharpened;
    it->block_values = sizes.block;
    return CBL_OK;
}

static cbl_status find_error(void *context, const cbl_job *job, cbl_window block, cbl_error *err)
{
    cbl_interpolator *it = context;
    CBL_TRY(cbl_resample_part(job, &it->round_trip, it->measured, &it->error, block, false, err));
    cbl_sct_find_error(job, it->measured, &it->error, block);
    return CBL_OK;
}

/* The damping mixes bands and the inverse mixes pixels, so their order is free. The damping costs more, and
 * coming last it needs no margin. */
static cbl_status presharpen(void *context, const cbl_job *job, cbl_window block, cbl_error *err)
{
    cbl_interpolator *it = context;
    cbl_tile inverted = {.window = block,
                         .bands = it->measured->bands,
                         .values = it->blocks + omp_get_thread_num() * it->block_values};
    CBL_TRY(cbl_resample(job, &it->sct->inverse, &it->error, &inverted, err));
    cbl_sct_apply_damping(it->sct, job, &inverted, it->sct->up_is_bicubic ? it->x : NULL, &it->presharpened);
    return CBL_OK;
}

cbl_status cbl_interpolator_advance(cbl_interpolator *it, const cbl_job *job, int row, int rows,
                                    cbl_error *err)
{
    if (!it->sct) return CBL_OK;
    const int margin = cbl_filter_margin(&it->sct->up), inverse_margin = cbl_filter_margin(&it->sct->inverse);
    const cbl_window bounds = cbl_window_grow(it->core, margin, it->x->window),
                     held = it->presharpened.window;
    if (CBL_MIN(row + rows + margin, bounds.row + bounds.rows) <= held.row + held.rows) return CBL_OK;
    const cbl_window strip =
        cbl_window_grow((cbl_window){row, bounds.col, it->strip_rows, bounds.cols}, margin, bounds);
    const cbl_block_work correction = {.window = cbl_tile_slide(&it->presharpened, strip, job->threads),
                                       .reach = 1 + margin,
                                       .rows = BLOCK_ROWS,
                                       .cols = block_cols(it->x->bands),
                                       .work = presharpen,
                                       .context = it};
    cbl_block_work error = correction;
    error.window = cbl_tile_slide(
        &it->error, cbl_window_grow(correction.window, inverse_margin, it->measured->window), job->threads);
    error.reach += inverse_margin;
    error.work = find_error;
    CBL_TRY(cbl_footprint_visit(it->footprint, job, &error, err));
    return cbl_footprint_visit(it->footprint, job, &correction, err);
}

cbl_status cbl_interpolator_fill(const cbl_interpolator *it, const cbl_job *job, cbl_tile *out,
                                 cbl_window part, cbl_error *err)
{
    const cbl_sct *sct = it->sct;
    if (sct) CBL_TRY(cbl_resample_part(job, &sct->up, &it->presharpened, out, part, false, err));
    if (sct && sct->up_is_bicubic) return CBL_OK;
    return cbl_resample_part(job, &it->bicubic, it->x, out, part, sct != NULL, err);
}
