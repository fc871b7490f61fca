#include "cube/strips.h"

#include "base/numbers.h"

enum { MIN_COLS = 16 };

static cbl_window largest_input(const cbl_strips *s)
{
    const int margins = 2 * s->tiling.margin;
    return (cbl_window){0, 0, s->rows + margins, CBL_MIN(s->cols + margins, s->source->info.cols)};
}

static cbl_window largest_output(const cbl_strips *s)
{
    return cbl_window_enlarged((cbl_window){0, 0, s->tiling.emit ? 1 : s->rows, s->cols}, s->tiling.up);
}

static double bytes_needed(const cbl_strips *s)
{
    const cbl_tiling *t = &s->tiling;
    const cbl_window in = largest_input(s), out = largest_output(s);
    const double pixel = (double)(s->source->info.bands * sizeof(float) + sizeof(bool));
    return pixel * in.rows * in.cols +
           cbl_tiling_work_bytes(t, (cbl_tile_size){{0, 0, s->rows, s->cols}, in}) +
           (double)(t->out_bands * sizeof(float) + sizeof(bool)) * out.rows * out.cols;
}

cbl_status cbl_strips_alloc(cbl_strips *s, const cbl_job *job, cbl_pool *pool, cbl_error *err)
{
    const int cols = s->source->info.cols, max_cols = s->cols;
    s->tiling.up = CBL_MAX(s->tiling.up, 1);
    size_t parts = cbl_divide_up(cols, max_cols);
    do s->cols = (int)cbl_divide_up(cols, parts++);
    while (s->cols > MIN_COLS && bytes_needed(s) > (double)job->ram);
    CBL_TRY(cbl_require_memory(job, bytes_needed(s), "even the smallest tile", err));
    CBL_TRY(cbl_tile_alloc(&s->in, pool, largest_input(s), s->source->info.bands, err));
    return cbl_tile_alloc(&s->out, pool, largest_output(s), s->tiling.out_bands, err);
}

static cbl_status run_tile(cbl_strips *s, cbl_window core, cbl_error *err)
{
    const cbl_tiling *t = &s->tiling;
    s->in.window = cbl_window_grow(core, t->margin, cbl_whole_window(&s->source->info));
    CBL_TRY(cbl_source_read(s->source, &s->in, err));
    if (t->emit) CBL_TRY(t->process(t->context, &s->in, core, NULL, err));
    for (cbl_window part = {0}; cbl_window_next(&part, core, t->emit ? 1 : core.rows, core.cols);) {
        s->out.window = cbl_window_enlarged(part, t->up);
        CBL_TRY((t->emit ? t->emit : t->process)(t->context, &s->in, part, &s->out, err));
        CBL_TRY(s->sink->write(s->sink, &s->out, err));
    }
    return CBL_OK;
}

cbl_status cbl_strips_run(cbl_strips *s, int row, int rows, cbl_error *err)
{
    const cbl_window strip = {row, 0, rows, s->source->info.cols};
    for (cbl_window core = {0}; cbl_window_next(&core, strip, s->rows, s->cols);)
        CBL_TRY(run_tile(s, core, err));
    return CBL_OK;
}
