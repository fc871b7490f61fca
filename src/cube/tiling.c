/* While the calling thread processes one tile, a worker writes the previous tile and reads the next. Only the
 * worker touches the source and the sink. If it has no thread of its own, it does both between the tiles. */
#include "cube/tiling.h"

#include <string.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "base/worker.h"
#include "cube/tile_plan.h"

typedef struct {
    cbl_tile tile;
    size_t ticket; /* of the last read or write that used this buffer */
} buffer;

typedef struct {
    cbl_tile_plan plan;
    cbl_source *source;
    cbl_sink *sink;
    buffer inputs[2], outputs[2];
    size_t outputs_used;
    cbl_tile kept; /* the last rows that were read, before the function could change them */
    cbl_worker worker;
    cbl_pool pool;
} stream;

/* The rows of a tile from `row` on. */
static cbl_tile rows_from(const cbl_tile *tile, int row)
{
    cbl_window w = tile->window;
    return (cbl_tile){.window = {row, w.col, w.row + w.rows - row, w.cols},
                      .bands = tile->bands,
                      .values = cbl_tile_pixel(tile, row, w.col),
                      .valid = tile->valid + cbl_tile_index(tile, row, w.col)};
}

/* `to` is as wide as `from`, and starts at the same row. */
static void copy_rows(cbl_tile *to, cbl_tile from)
{
    size_t pixels = cbl_window_pixels(from.window);
    memcpy(to->values, from.values, pixels * from.bands * sizeof *from.values);
    memcpy(to->valid, from.valid, pixels * sizeof *from.valid);
}

static cbl_status read_tile(void *context, void *item, cbl_error *err)
{
    stream *s = context;
    cbl_tile *tile = item, fresh = *tile;
    if (s->kept.window.rows) {
        copy_rows(tile, rows_from(&s->kept, tile->window.row));
        fresh = rows_from(tile, s->kept.window.row + s->kept.window.rows);
    }
    if (fresh.window.rows) CBL_TRY(cbl_source_read(s->source, &fresh, err));
    if (!s->plan.kept_rows) return CBL_OK;
    cbl_window w = tile->window;
    cbl_tile last = rows_from(tile, w.row + CBL_MAX(0, w.rows - s->plan.kept_rows));
    s->kept.window = last.window;
    copy_rows(&s->kept, last);
    return CBL_OK;
}

static cbl_status write_tile(void *sink, void *tile, cbl_error *err)
{
    return ((cbl_sink *)sink)->write(sink, tile, err);
}

static void request(stream *s, buffer *in, cbl_window core)
{
    in->tile.window = cbl_window_grow(core, s->plan.tiling.margin, cbl_whole_window(s->plan.info));
    in->ticket = cbl_worker_post(&s->worker, (cbl_work_item){read_tile, s, &in->tile});
}

static cbl_status work_on(stream *s, cbl_tile *in, cbl_window core, cbl_error *err)
{
    const cbl_tile_plan *p = &s->plan;
    const cbl_tiling *t = &p->tiling;
    if (!s->sink) return t->process(t->context, in, core, NULL, err);
    if (t->emit) CBL_TRY(t->process(t->context, in, core, NULL, err));
    for (cbl_window part = {0}; cbl_window_next(&part, core, p->emit_rows, core.cols);) {
        buffer *out = &s->outputs[s->outputs_used++ % p->depth];
        CBL_TRY(cbl_worker_wait(&s->worker, out->ticket, err));
        out->tile.window = cbl_tile_plan_output(p, part);
        CBL_TRY(t->emit ? t->emit(t->context, in, part, &out->tile, err)
                        : t->process(t->context, in, core, &out->tile, err));
        out->ticket = cbl_worker_post(&s->worker, (cbl_work_item){write_tile, s->sink, &out->tile});
    }
    return CBL_OK;
}

static cbl_status allocate(stream *s, cbl_error *err)
{
    const cbl_tile_plan *p = &s->plan;
    cbl_window in = cbl_tile_plan_input(p),
               out = cbl_tile_plan_output(p, (cbl_window){0, 0, p->emit_rows, p->cols});
    for (int i = 0; i < p->depth; i++) {
        CBL_TRY(cbl_tile_alloc(&s->inputs[i].tile, &s->pool, in, p->info->bands, err));
        if (s->sink) CBL_TRY(cbl_tile_alloc(&s->outputs[i].tile, &s->pool, out, p->tiling.out_bands, err));
    }
    CBL_TRY(
        cbl_tile_alloc(&s->kept, &s->pool, (cbl_window){0, 0, p->kept_rows, in.cols}, p->info->bands, err));
    s->kept.window.rows = 0;
    return CBL_OK;
}

static cbl_status run(stream *s, const cbl_job *job, cbl_error *err)
{
    const cbl_tile_plan *p = &s->plan;
    cbl_window whole = cbl_whole_window(p->info);
    cbl_task task = cbl_task_start(job, p->tiling.task ? p->tiling.task : "reading", 0);
    CBL_TRY(cbl_task_report(&task, 0, "", err));
    CBL_TRY(allocate(s, err));
    if (p->depth > 1) cbl_worker_start(&s->worker, job);

    size_t count = 0, done = 0;
    for (cbl_window core = {0}; cbl_window_next(&core, whole, p->rows, p->cols); count++) {
        buffer *in = &s->inputs[count % p->depth];
        cbl_window next = core;
        if (count == 0 || p->depth == 1) request(s, in, core);
        CBL_TRY(cbl_worker_wait(&s->worker, in->ticket, err));
        if (p->depth > 1 && cbl_window_next(&next, whole, p->rows, p->cols))
            request(s, &s->inputs[(count + 1) % 2], next);
        CBL_TRY(work_on(s, &in->tile, core, err));
        done += cbl_window_pixels(core);
        CBL_TRY(cbl_task_report(&task, (double)done / (double)cbl_window_pixels(whole), "", err));
    }
    return cbl_worker_wait(&s->worker, s->worker.posted, err);
}

cbl_status cbl_run_tiles(const cbl_job *job, cbl_source *source, cbl_sink *sink, const cbl_tiling *tiling,
                         cbl_error *err)
{
    stream s = {.source = source, .sink = sink};
    CBL_TRY(cbl_tile_plan_make(&s.plan, job, &source->info, sink, tiling, err));
    cbl_status status = run(&s, job, err);
    cbl_worker_stop(&s.worker);
    cbl_pool_free(&s.pool);
    return status;
}

static cbl_status forward_tile(void *sink, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *err)
{
    (void)core, (void)out;
    return write_tile(sink, in, err);
}

cbl_status cbl_copy_cube(const cbl_job *job, cbl_source *source, cbl_sink *sink, const char *task,
                         cbl_error *err)
{
    return cbl_run_tiles(job, source, NULL,
                         &(cbl_tiling){.task = task, .process = forward_tile, .context = sink}, err);
}
