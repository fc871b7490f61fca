/* While the calling thread processes one tile, a worker writes the previous tile and reads the next. Only the
 * worker touches the source and the sink. If it has no thread of its own, it does both between the tiles. */
#include "cube/tiling.h"

#include <string.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "base/worker.h"
#include "cube/tile_plan.h"

enum { MIN_SHARED_VALUES = 1 << 18 }; /* a smaller copy is not worth the threads */

typedef struct {
    cbl_tile tile;
    int rows_in_hand; /* the first rows of an input, which came from the strip before */
    size_t ticket;    /* of the last read or write that used this buffer */
} buffer;

typedef struct {
    cbl_tile_plan plan;
    cbl_source *source;
    cbl_sink *sink;
    buffer inputs[2], outputs[2];
    size_t outputs_used;
    cbl_tile kept; /* with one input buffer: its last rows, before the function could change them */
    int threads;
    cbl_worker worker;
    cbl_pool pool;
} stream;

/* The rows of a tile from `row` on. */
static cbl_tile rows_from(const cbl_tile *tile, int row)
{
    return cbl_tile_rows(tile, row, tile->window.row + tile->window.rows - row);
}

/* Copies the rows of `from` that `to` starts with, and returns their number. Both are equally wide. */
static int copy_overlap(const stream *s, const cbl_tile *to, const cbl_tile *from)
{
    const cbl_window w = to->window;
    const int rows = from->window.row + from->window.rows - w.row;
#pragma omp parallel for num_threads(s->threads) if ((size_t)rows * w.cols * to->bands > MIN_SHARED_VALUES)
    for (int row = w.row; row < w.row + rows; row++) {
        const cbl_tile source = rows_from(from, row), target = rows_from(to, row);
        memcpy(target.values, source.values, sizeof(float) * w.cols * to->bands);
        memcpy(target.valid, source.valid, sizeof(bool) * w.cols);
    }
    return rows;
}

static cbl_status read_tile(void *source, void *item, cbl_error *err)
{
    const buffer *in = item;
    cbl_tile fresh =
        in->rows_in_hand ? rows_from(&in->tile, in->tile.window.row + in->rows_in_hand) : in->tile;
    return fresh.window.rows ? cbl_source_read(source, &fresh, err) : CBL_OK;
}

static cbl_status write_tile(void *sink, void *tile, cbl_error *err)
{
    return ((cbl_sink *)sink)->write(sink, tile, err);
}

/* `before` has the last rows of the tile before, as they were read. It is NULL for the first tile. */
static void request(stream *s, buffer *in, cbl_window core, const cbl_tile *before)
{
    in->tile.window = cbl_window_grow(core, s->plan.tiling.margin, cbl_whole_window(s->plan.info));
    in->rows_in_hand = before && s->plan.kept_rows ? copy_overlap(s, &in->tile, before) : 0;
    in->ticket = cbl_worker_post(&s->worker, (cbl_work_item){read_tile, s->source, in});
}

static void keep_last_rows(stream *s, const cbl_tile *tile)
{
    const cbl_window w = tile->window;
    s->kept.window = rows_from(tile, w.row + CBL_MAX(0, w.rows - s->plan.kept_rows)).window;
    copy_overlap(s, &s->kept, tile);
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

static bool works_in_place(const stream *s)
{
    const cbl_tile_plan *p = &s->plan;
    return s->source->whole && p->tiling.is_last_reader && p->rows == p->info->rows &&
           p->cols == p->info->cols;
}

static cbl_status allocate(stream *s, cbl_error *err)
{
    const cbl_tile_plan *p = &s->plan;
    cbl_window in = cbl_tile_plan_input(p),
               out = cbl_tile_plan_output(p, (cbl_window){0, 0, p->emit_rows, p->cols});
    for (int i = 0; i < p->depth; i++) {
        if (!works_in_place(s))
            CBL_TRY(cbl_tile_alloc(&s->inputs[i].tile, &s->pool, in, p->info->bands, err));
        if (s->sink) CBL_TRY(cbl_tile_alloc(&s->outputs[i].tile, &s->pool, out, p->tiling.out_bands, err));
    }
    if (p->depth > 1) return CBL_OK;
    return cbl_tile_alloc(&s->kept, &s->pool, (cbl_window){0, 0, p->kept_rows, in.cols}, p->info->bands, err);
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
        if (works_in_place(s))
            in->tile = *s->source->whole;
        else if (count == 0 || p->depth == 1)
            request(s, in, core, count ? &s->kept : NULL);
        CBL_TRY(cbl_worker_wait(&s->worker, in->ticket, err));
        if (p->depth > 1 && cbl_window_next(&next, whole, p->rows, p->cols))
            request(s, &s->inputs[(count + 1) % 2], next, &in->tile);
        if (p->depth == 1 && p->kept_rows) keep_last_rows(s, &in->tile);
        CBL_TRY(work_on(s, &in->tile, core, err));
        done += cbl_window_pixels(core);
        CBL_TRY(cbl_task_report(&task, (double)done / (double)cbl_window_pixels(whole), "", err));
    }
    return cbl_worker_wait(&s->worker, s->worker.posted, err);
}

cbl_status cbl_run_tiles(const cbl_job *job, cbl_source *source, cbl_sink *sink, const cbl_tiling *tiling,
                         cbl_error *err)
{
    stream s = {.source = source, .sink = sink, .threads = job->threads};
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
