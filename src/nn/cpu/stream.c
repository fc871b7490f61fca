/* While the output's band starts at row y, a node's starts at y + lead, where its lead is just enough for
 * all its readers. A buffer holds the rows from the highest that is still read to the lowest that is written.
 * Those that the next band needs are put aside in between, so that buffers can share memory, and cache. */
#include "nn/cpu/stream.h"

#include <limits.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "nn/cpu/team.h"
#include "nn/plan.h"

/* A band has about this many pixels for each thread, in a multiple of BAND_ROWS rows. Taller bands would
 * spend less on the rows that are put aside, but outgrow the cache. */
enum { THREAD_PIXELS = 4096, BAND_ROWS = 4, MAX_BAND_ROWS = 64 };

typedef struct {
    int top, lead; /* it holds rows y + top to y + lead + the band's rows */
    float *kept;   /* lead - top rows */
} buffer_rows;

struct cbl_stream {
    cbl_plan plan;
    int band, input, output;
    int *leads; /* of each node */
    buffer_rows *rows;
    /* While running: */
    const cbl_stream_image *image;
    _Atomic cbl_status status;
    cbl_error *err;
};

static int reach_of(const cbl_step *step)
{
    const cbl_op *op = step->node->op;
    return op->row_reach ? op->row_reach(step->node->attributes) : -1;
}

static cbl_status check_layers(cbl_stream *stream, cbl_error *err)
{
    const cbl_plan *plan = &stream->plan;
    int inputs = 0;
    stream->output = plan->graph->count - 1;
    for (int i = 0; i < plan->step_count; i++) {
        const cbl_planned_step *planned = &plan->steps[i];
        const cbl_op *op = planned->step.node->op;
        cbl_shape shape = plan->nodes[planned->result].shape;
        bool keeps_size = shape.d == 1 && shape.h == stream->band && shape.w == plan->config.cols;
        bool enlarges = op == &cbl_op_pixel_shuffle && planned->result == stream->output;
        if (op == &cbl_op_input) stream->input = planned->result, inputs++;
        if (reach_of(&planned->step) < 0 || !(keeps_size || enlarges) || inputs > 1)
            return cbl_fail(err, CBL_ERR_INPUT, "the network's %s layer cannot run on a whole image",
                            op->name);
    }
    return CBL_OK;
}

static void note_reader(cbl_stream *stream, int node, int lead, int reach)
{
    buffer_rows *rows = &stream->rows[stream->plan.nodes[node].buffer];
    stream->leads[node] = CBL_MAX(stream->leads[node], lead + reach);
    rows->top = CBL_MIN(rows->top, lead - reach);
}

static void find_leads(cbl_stream *stream)
{
    cbl_plan *plan = &stream->plan;
    for (int i = 0; i < plan->buffer_count; i++) stream->rows[i].top = INT_MAX;
    for (int i = plan->step_count - 1; i >= 0; i--) {
        const cbl_planned_step *planned = &plan->steps[i];
        const cbl_node *node = planned->step.node;
        int lead = stream->leads[planned->result];
        buffer_rows *rows = &stream->rows[plan->nodes[planned->result].buffer];
        rows->lead = CBL_MAX(rows->lead, lead);
        rows->top = CBL_MIN(rows->top, lead);
        for (int k = 0; k < node->input_count; k++)
            note_reader(stream, node->inputs[k], lead, reach_of(&planned->step));
        if (planned->residual >= 0) note_reader(stream, planned->residual, lead, 0);
    }
}

static size_t row_size(const cbl_buffer *buffer)
{
    return (size_t)buffer->shape.w * buffer->shape.c;
}

static size_t kept_size(const cbl_stream *stream, int buffer)
{
    return (stream->rows[buffer].lead - stream->rows[buffer].top) * row_size(&stream->plan.buffers[buffer]);
}

/* A node's band from row y + lead on, with `reach` more rows above and below. */
static cbl_tensor band_of(const cbl_stream *stream, int node, int lead, int reach)
{
    int index = stream->plan.nodes[node].buffer;
    const cbl_buffer *buffer = &stream->plan.buffers[index];
    cbl_tensor band = cbl_plan_tensor(&stream->plan, buffer, node);
    band.data += (lead - reach - stream->rows[index].top) * row_size(buffer);
    band.shape.h += 2 * reach;
    return band;
}

static void bind_tensors(cbl_stream *stream, cbl_planned_step *planned)
{
    cbl_step *step = &planned->step;
    int lead = stream->leads[planned->result];
    step->banded = true;
    step->y = band_of(stream, planned->result, lead, 0);
    for (int k = 0; k < step->node->input_count; k++)
        step->x[k] = band_of(stream, step->node->inputs[k], lead, reach_of(step));
    if (planned->residual >= 0) step->residual = band_of(stream, planned->residual, lead, 0);
}

/* The bands of a graph fill about three buffers as wide as its widest layer. */
static size_t band_bytes_per_pixel(const cbl_graph *graph)
{
    int widest = 1;
    for (int i = 0; i < graph->count; i++) widest = CBL_MAX(widest, graph->nodes[i].shape.c);
    return 3 * sizeof(float) * widest;
}

static size_t band_pixels(const cbl_job *job, const cbl_graph *graph)
{
    size_t wanted = (size_t)THREAD_PIXELS * job->threads;
    return CBL_MIN(wanted, job->ram / 4 / band_bytes_per_pixel(graph));
}

static cbl_status compile(cbl_stream *stream, const cbl_job *job, const cbl_graph *graph, int cols,
                          const cbl_kernels *kernels, cbl_error *err)
{
    cbl_plan *plan = &stream->plan;
    size_t rows = band_pixels(job, graph) / cols / BAND_ROWS * BAND_ROWS;
    stream->band = (int)CBL_MIN(MAX_BAND_ROWS, CBL_MAX(BAND_ROWS, rows));
    cbl_net_config config = {.batch = 1, .rows = stream->band, .cols = cols, .kernels = kernels};
    CBL_TRY(cbl_plan_steps(plan, job, graph, &config, err));
    CBL_TRY(check_layers(stream, err));
    cbl_plan_place(plan);
    stream->leads = CBL_NEW(&plan->pool, int, graph->count);
    stream->rows = CBL_NEW(&plan->pool, buffer_rows, plan->buffer_count);
    if (plan->pool.failed) return cbl_out_of_memory(err);
    find_leads(stream);
    /* A buffer that its last step also writes stays for one more, before which its rows are put aside. */
    for (int i = 0; i < plan->step_count; i++)
        cbl_buffer_use(&plan->buffers[plan->nodes[plan->steps[i].result].buffer], i + 1);
    for (int i = 0; i < plan->buffer_count; i++) {
        plan->buffers[i].shape.h += stream->rows[i].lead - stream->rows[i].top;
        stream->rows[i].kept = CBL_NEW(&plan->pool, float, kept_size(stream, i));
    }
    CBL_TRY(cbl_plan_allocate(plan, plan->buffer_count, err));
    for (int i = 0; i < plan->step_count; i++) bind_tensors(stream, &plan->steps[i]);
    return cbl_plan_prepare(plan, err);
}

cbl_status cbl_stream_compile(cbl_stream **stream, const cbl_job *job, const cbl_graph *graph, int cols,
                              const cbl_kernels *kernels, cbl_error *err)
{
    if (!(*stream = calloc(1, sizeof **stream))) return cbl_out_of_memory(err);
    cbl_status status = compile(*stream, job, graph, cols, kernels, err);
    if (status) {
        cbl_stream_free(*stream);
        *stream = NULL;
    }
    return status;
}

void cbl_stream_free(cbl_stream *stream)
{
    if (stream) cbl_plan_free(&stream->plan);
    free(stream);
}

cbl_status cbl_stream_measure(cbl_stream_needs *needs, const cbl_job *job, const cbl_graph *graph,
                              cbl_error *err)
{
    /* From this width on, one thread's bands have the fewest rows, and memory is linear in the width.
     * Compiling touches little of what it reserves, so the budget does not apply. */
    const int cols = THREAD_PIXELS / BAND_ROWS;
    cbl_job unlimited = *job;
    unlimited.ram = SIZE_MAX;
    unlimited.threads = 1;
    size_t bytes[2], scratch_bytes = 0, packed_bytes = 0;
    for (int i = 0; i < 2; i++) {
        cbl_stream *stream;
        CBL_TRY(cbl_stream_compile(&stream, &unlimited, graph, (i + 1) * cols, NULL, err));
        needs->reach = stream->leads[stream->input];
        bytes[i] = stream->plan.pool.bytes;
        packed_bytes = cbl_pack_cache_bytes(stream->plan.pack_cache);
        scratch_bytes = stream->plan.steps[0].step.scratch_size * sizeof(float);
        cbl_stream_free(stream);
    }
    needs->column_bytes = cbl_divide_up(bytes[1] - bytes[0], cols);
    needs->fixed_bytes = bytes[0] - CBL_MIN(bytes[0], needs->column_bytes * cols) + packed_bytes +
                         (job->threads - 1) * scratch_bytes +
                         band_pixels(job, graph) * band_bytes_per_pixel(graph);
    return CBL_OK;
}

/* The part of a node's present band that the image has, and that the wanted rows depend on. */
static cbl_range useful_rows(const cbl_stream *stream, int y, int node)
{
    const cbl_stream_image *image = stream->image;
    int lead = stream->leads[node], top = y + lead;
    int first = CBL_MAX(0, image->first - lead) - top, end = CBL_MIN(image->rows, image->end + lead) - top;
    first = CBL_MIN(CBL_MAX(first, 0), stream->band);
    return (cbl_range){first, CBL_MIN(CBL_MAX(end, first), stream->band)};
}

static void clear_rows(cbl_tensor band, size_t first, size_t end)
{
    band.data = cbl_tensor_at(band, first * band.shape.w);
    band.shape.h = (int)(end - first);
    cbl_clear(band);
}

static void copy_my_columns(float *to, const float *from, size_t size, const cbl_buffer *buffer)
{
    cbl_range mine = cbl_my_columns(buffer->shape);
    for (size_t at = mine.first * buffer->shape.c; at < size; at += row_size(buffer))
        memcpy(to + at, from + at, (mine.end - mine.first) * buffer->shape.c * sizeof *to);
}

static void put_aside(const cbl_stream *stream, int index)
{
    const cbl_buffer *buffer = &stream->plan.buffers[index];
    copy_my_columns(stream->rows[index].kept, buffer->data + stream->band * row_size(buffer),
                    kept_size(stream, index), buffer);
}

/* Before a step: puts rows back into the buffers that start with it, and aside from those that it is the last
 * to read. Neither is in the step's way, unless it writes into rows that were put back, so its own barrier
 * serves for both. Returns whether one is owed. */
static bool exchange_rows(const cbl_stream *stream, int time)
{
    const cbl_plan *plan = &stream->plan;
    int result = plan->steps[time].result, written = plan->nodes[result].buffer;
    bool copied = false;
    for (int i = 0; i < plan->buffer_count; i++) {
        const cbl_buffer *buffer = &plan->buffers[i];
        if (kept_size(stream, i) == 0 || (buffer->first != time && buffer->last != time)) continue;
        if (buffer->first == time)
            copy_my_columns(buffer->data, stream->rows[i].kept, kept_size(stream, i), buffer);
        else
            put_aside(stream, i);
        copied = true;
    }
    if (plan->buffers[written].first != time || stream->leads[result] == stream->rows[written].lead)
        return copied;
    cbl_barrier_wait(plan->barrier);
    return false;
}

static void run_band(const cbl_stream *stream, int y)
{
    const cbl_plan *plan = &stream->plan;
    for (int i = 0; i < plan->step_count; i++) {
        const cbl_planned_step *planned = &plan->steps[i];
        cbl_range useful = useful_rows(stream, y, planned->result);
        bool owes_barrier = exchange_rows(stream, i);
        if (!planned->idle && useful.first < useful.end) {
            cbl_plan_run_step(&plan->steps[i], CBL_FORWARD, useful);
            owes_barrier = false;
        }
        bool is_view = planned->idle && planned->result != stream->input;
        if (!is_view && planned->result != stream->output &&
            useful.end - useful.first < (size_t)stream->band) {
            clear_rows(planned->step.y, 0, useful.first);
            clear_rows(planned->step.y, useful.end, stream->band);
            owes_barrier = true;
        }
        if (owes_barrier) cbl_barrier_wait(plan->barrier);
    }
    /* An input's and an output's buffers are never shared, and last to the end of the band. */
    for (int i = 0; i < plan->buffer_count; i++)
        if (plan->buffers[i].last >= plan->step_count) put_aside(stream, i);
    cbl_barrier_wait(plan->barrier);
}

/* Keeps the first failure. */
static void note(cbl_stream *stream, cbl_status status, const cbl_error *err)
{
    cbl_status none = CBL_OK;
    if (status && atomic_compare_exchange_strong(&stream->status, &none, status) && stream->err)
        *stream->err = *err;
}

static void give_my_rows(cbl_stream *stream, int y)
{
    int lead = stream->leads[stream->input];
    cbl_tensor band = band_of(stream, stream->input, lead, 0);
    cbl_range mine = cbl_my_part(useful_rows(stream, y, stream->input), 1);
    int first = (int)mine.first, count = (int)(mine.end - mine.first);
    cbl_error err;
    if (count)
        note(stream,
             stream->image->give(stream->image->context, y + lead + first, count,
                                 cbl_tensor_at(band, (size_t)first * band.shape.w), &err),
             &err);
}

static void take_my_rows(cbl_stream *stream, int y)
{
    const cbl_stream_image *image = stream->image;
    cbl_tensor band = band_of(stream, stream->output, 0, 0);
    int rows = CBL_MIN(stream->band, image->end - y);
    cbl_range mine = cbl_my_share(rows, 1);
    const float *values = band.data + mine.first * cbl_elements(band.shape) / stream->band;
    cbl_error err;
    if (mine.first < mine.end)
        note(stream,
             image->take(image->context, y + (int)mine.first, (int)(mine.end - mine.first), values, &err),
             &err);
    if (image->report && omp_get_thread_num() == 0)
        note(stream,
             image->report(image->context, (double)(y + rows - image->first) / (image->end - image->first),
                           &err),
             &err);
}

/* The team stays together for the whole image, as OpenMP's threads spin whenever they part. */
static void run_bands(void *context)
{
    cbl_stream *stream = context;
    const cbl_stream_image *image = stream->image;
    int reach = stream->leads[stream->input], run_up = reach + CBL_MIN(reach, image->first);
    for (int y = image->first - (int)cbl_round_up(run_up, stream->band); y < image->end; y += stream->band) {
        give_my_rows(stream, y);
        cbl_barrier_wait(stream->plan.barrier);
        bool failed =
            stream->status != CBL_OK; /* the same for all, as none can fail before the next barrier */
        cbl_barrier_wait(stream->plan.barrier);
        if (failed) return;
        run_band(stream, y);
        if (y >= image->first) take_my_rows(stream, y);
    }
}

cbl_status cbl_stream_run(cbl_stream *stream, const cbl_stream_image *image, cbl_error *err)
{
    for (int i = 0; i < stream->plan.buffer_count; i++)
        memset(stream->rows[i].kept, 0, kept_size(stream, i) * sizeof(float));
    stream->image = image;
    stream->status = CBL_OK;
    stream->err = err;
    cbl_plan_run(&stream->plan, run_bands, stream);
    return stream->status;
}
