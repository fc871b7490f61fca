/* While the output's strip starts at row y, a node's strip starts at row y + lead. A node's lead is how far
 * it must run ahead to have the rows that its readers need. A buffer holds the rows from the highest that is
 * still read to the lowest that is written. The rows that the next strip will need again are saved elsewhere
 * in between, so that buffers can share memory and stay in cache. */
#include "nn/cpu/stream.h"

#include <limits.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "nn/cpu/executor.h"
#include "nn/cpu/team.h"
#include "nn/profile.h"

/* A strip has about this many pixels for each thread, in a multiple of STRIP_ROWS rows. Taller strips would
 * spend less time on saving rows, but outgrow the cache. */
enum { THREAD_PIXELS = 4096, STRIP_ROWS = 4, MAX_STRIP_ROWS = 64 };
/* A graph with wide layers gets fewer pixels, so that a thread's part of its strips fits this. */
enum { THREAD_BYTES = 7 << 20 };

typedef struct {
    int top, lead; /* it holds rows y + top to y + lead + the strip's rows */
    float *saved;  /* lead - top rows */
} buffer_rows;

struct cbl_cpu_stream {
    cbl_plan plan;
    cbl_executor executor;
    int strip_rows;
    int input, output; /* nodes */
    int *leads;        /* of each node */
    int layer_reach;   /* the greatest of any one layer */
    buffer_rows *rows;
    /* While running: */
    const cbl_stream_image *image;
    _Atomic cbl_status status;
    cbl_error *err;
};

static int reach_of(const cbl_node *node)
{
    return node->op->row_reach ? node->op->row_reach(node->attributes) : -1;
}

static cbl_status check_layers(cbl_cpu_stream *stream, cbl_error *err)
{
    const cbl_plan *plan = &stream->plan;
    int inputs = 0;
    stream->output = plan->graph->count - 1;
    for (int i = 0; i < plan->step_count; i++) {
        const cbl_step *planned = &plan->steps[i];
        const cbl_op *op = planned->node->op;
        cbl_shape shape = plan->nodes[planned->result].shape;
        bool keeps_size = shape.d == 1 && shape.h == stream->strip_rows && shape.w == plan->config.cols;
        bool enlarges = op == &cbl_op_pixel_shuffle && planned->result == stream->output;
        if (op == &cbl_op_input) stream->input = planned->result, inputs++;
        if (reach_of(planned->node) < 0 || !(keeps_size || enlarges) || inputs > 1)
            return cbl_fail(err, CBL_ERR_INPUT, "the network's %s layer cannot run on a whole image",
                            op->name);
    }
    return CBL_OK;
}

static void note_reader(cbl_cpu_stream *stream, int node, int lead, int reach)
{
    buffer_rows *rows = &stream->rows[stream->plan.nodes[node].buffer];
    stream->leads[node] = CBL_MAX(stream->leads[node], lead + reach);
    rows->top = CBL_MIN(rows->top, lead - reach);
    stream->layer_reach = CBL_MAX(stream->layer_reach, reach);
}

static void find_leads(cbl_cpu_stream *stream)
{
    cbl_plan *plan = &stream->plan;
    for (int i = 0; i < plan->buffer_count; i++) stream->rows[i].top = INT_MAX;
    for (int i = plan->step_count - 1; i >= 0; i--) {
        const cbl_step *planned = &plan->steps[i];
        const cbl_node *node = planned->node;
        int lead = stream->leads[planned->result];
        buffer_rows *rows = &stream->rows[plan->nodes[planned->result].buffer];
        rows->lead = CBL_MAX(rows->lead, lead);
        rows->top = CBL_MIN(rows->top, lead);
        for (int k = 0; k < node->input_count; k++)
            note_reader(stream, node->inputs[k], lead, reach_of(planned->node));
        if (planned->residual >= 0) note_reader(stream, planned->residual, lead, 0);
    }
}

static size_t pixel_size(const cbl_buffer *buffer)
{
    return cbl_floats_of(buffer->shape.c, buffer->is_bf16);
}

static size_t row_size(const cbl_buffer *buffer)
{
    return buffer->shape.w * pixel_size(buffer);
}

static size_t saved_size(const cbl_cpu_stream *stream, int buffer)
{
    return (stream->rows[buffer].lead - stream->rows[buffer].top) * row_size(&stream->plan.values[buffer]);
}

/* A node's strip from row y + lead on, with `reach` more rows above and below. */
static cbl_tensor strip_of(const cbl_cpu_stream *stream, int node, int lead, int reach)
{
    int index = stream->plan.nodes[node].buffer;
    const cbl_buffer *buffer = &stream->plan.values[index];
    cbl_tensor strip = cbl_executor_value(&stream->executor, node);
    strip.data += (lead - reach - stream->rows[index].top) * row_size(buffer);
    strip.shape.h += 2 * reach;
    return strip;
}

static void bind_tensors(const cbl_cpu_stream *stream, const cbl_step *planned, cbl_cpu_step *step)
{
    int lead = stream->leads[planned->result];
    step->in_strips = true;
    step->y = strip_of(stream, planned->result, lead, 0);
    for (int k = 0; k < step->node->input_count; k++)
        step->x[k] = strip_of(stream, step->node->inputs[k], lead, reach_of(step->node));
    if (planned->residual >= 0) step->residual = strip_of(stream, planned->residual, lead, 0);
}

/* The strips of a graph fill about three buffers as wide as its widest layer. */
static size_t strip_bytes_per_pixel(const cbl_graph *graph)
{
    int widest = 1;
    for (int i = 0; i < graph->count; i++) widest = CBL_MAX(widest, graph->nodes[i].shape.c);
    return 3 * sizeof(float) * widest;
}

static size_t strip_pixels(const cbl_job *job, const cbl_graph *graph)
{
    const size_t bytes = strip_bytes_per_pixel(graph) / (cbl_wants_bf16(job, false) ? 2 : 1),
                 wanted = CBL_MIN(THREAD_PIXELS, THREAD_BYTES / bytes) * job->threads;
    return CBL_MIN(wanted, job->ram / 16 / strip_bytes_per_pixel(graph));
}

/* Winograd's weights are four times the size. Where they would take a third of the budget, it is better spent
 * on larger tiles. */
static bool must_save_memory(const cbl_job *job, const cbl_graph *graph)
{
    return 4 * cbl_params_count_learned(graph->params) * sizeof(float) > job->ram / 3;
}

static cbl_status compile(cbl_cpu_stream *stream, const cbl_job *job, const cbl_graph *graph, int cols,
                          bool saves_memory, const cbl_kernels *kernels, cbl_error *err)
{
    cbl_plan *plan = &stream->plan;
    size_t rows = strip_pixels(job, graph) / cols / STRIP_ROWS * STRIP_ROWS;
    stream->strip_rows = (int)CBL_MIN(MAX_STRIP_ROWS, CBL_MAX(STRIP_ROWS, rows));
    cbl_plan_config config = {
        .batch = 1, .rows = stream->strip_rows, .cols = cols, .layout = cbl_executor_layout(kernels)};
    config.layout.bf16 &= cbl_wants_bf16(job, false);
    CBL_TRY(cbl_plan_steps(plan, graph, &config, err));
    CBL_TRY(check_layers(stream, err));
    cbl_plan_values(plan);
    stream->leads = CBL_NEW(&plan->pool, int, graph->count);
    stream->rows = CBL_NEW(&plan->pool, buffer_rows, plan->buffer_count);
    if (plan->pool.failed) return cbl_out_of_memory(err);
    find_leads(stream);
    /* A buffer that its last step also writes lives for one more step, before which its rows are saved. */
    for (int i = 0; i < plan->step_count; i++)
        cbl_buffer_use(&plan->values[plan->nodes[plan->steps[i].result].buffer], i + 1);
    for (int i = 0; i < plan->buffer_count; i++) {
        plan->values[i].shape.h += stream->rows[i].lead - stream->rows[i].top;
        stream->rows[i].saved = CBL_NEW(&plan->pool, float, saved_size(stream, i));
    }
    CBL_TRY(cbl_plan_arena(plan, err));
    CBL_TRY(cbl_executor_start(&stream->executor, job, plan, kernels, err));
    if (plan->pool.failed) return cbl_out_of_memory(err);
    for (int i = 0; i < plan->step_count; i++) {
        bind_tensors(stream, &plan->steps[i], &stream->executor.steps[i]);
        stream->executor.steps[i].saves_memory = saves_memory;
    }
    return cbl_executor_prepare(&stream->executor, err);
}

static cbl_status new_stream(cbl_cpu_stream **stream, const cbl_job *job, const cbl_graph *graph, int cols,
                             bool saves_memory, const cbl_kernels *kernels, cbl_error *err)
{
    if (!(*stream = calloc(1, sizeof **stream))) return cbl_out_of_memory(err);
    cbl_status status = compile(*stream, job, graph, cols, saves_memory, kernels, err);
    if (status) {
        cbl_cpu_stream_free(*stream);
        *stream = NULL;
    }
    return status;
}

cbl_status cbl_cpu_stream_compile(cbl_cpu_stream **stream, const cbl_job *job, const cbl_graph *graph,
                                  int cols, const cbl_kernels *kernels, cbl_error *err)
{
    return new_stream(stream, job, graph, cols, must_save_memory(job, graph), kernels, err);
}

void cbl_cpu_stream_free(cbl_cpu_stream *stream)
{
    if (!stream) return;
    cbl_executor_free(&stream->executor, cbl_profile_add);
    cbl_plan_free(&stream->plan);
    free(stream);
}

cbl_status cbl_cpu_stream_measure(cbl_stream_needs *needs, const cbl_job *job, const cbl_graph *graph,
                                  cbl_error *err)
{
    /* From this width on, one thread's strips have the fewest rows, and memory is linear in the width.
     * Compiling touches little of what it reserves, so the budget does not apply. */
    const int cols = THREAD_PIXELS / STRIP_ROWS;
    cbl_job unlimited = *job;
    unlimited.ram = SIZE_MAX;
    unlimited.threads = 1;
    size_t bytes[2], scratch_bytes = 0, packed_bytes = 0;
    for (int i = 0; i < 2; i++) {
        cbl_cpu_stream *stream;
        CBL_TRY(
            new_stream(&stream, &unlimited, graph, (i + 1) * cols, must_save_memory(job, graph), NULL, err));
        needs->reach = stream->leads[stream->input];
        bytes[i] = stream->plan.pool.bytes + stream->executor.pool.bytes;
        packed_bytes = cbl_pack_cache_bytes(stream->executor.pack_cache);
        scratch_bytes = stream->executor.steps[0].scratch_size * sizeof(float);
        cbl_cpu_stream_free(stream);
    }
    needs->column_bytes = cbl_divide_up(bytes[1] - bytes[0], cols);
    needs->fixed_bytes = bytes[0] - CBL_MIN(bytes[0], needs->column_bytes * cols) + packed_bytes +
                         (job->threads - 1) * scratch_bytes +
                         strip_pixels(job, graph) * strip_bytes_per_pixel(graph);
    return CBL_OK;
}

/* The part of a node's present strip that the image has, and that the wanted rows depend on. */
static cbl_range useful_rows(const cbl_cpu_stream *stream, int y, int node)
{
    const cbl_stream_image *image = stream->image;
    int lead = stream->leads[node], top = y + lead;
    int first = CBL_MAX(0, image->first - lead) - top, end = CBL_MIN(image->rows, image->end + lead) - top;
    first = CBL_MIN(CBL_MAX(first, 0), stream->strip_rows);
    return (cbl_range){first, CBL_MIN(CBL_MAX(end, first), stream->strip_rows)};
}

static void clear_rows(cbl_tensor strip, size_t first, size_t end)
{
    strip.data = cbl_tensor_at(strip, first * strip.shape.w);
    strip.shape.h = (int)(end - first);
    cbl_clear(strip);
}

/* The useful rows of a node's present strip and, if the image has distances, the pixels that matter in them.
 */
static cbl_strip_part wanted_part(const cbl_cpu_stream *stream, int y, int node)
{
    const cbl_stream_image *image = stream->image;
    const int lead = stream->leads[node];
    cbl_strip_part part = {.rows = useful_rows(stream, y, node)};
    if (!image->distances || part.rows.first == part.rows.end) return part;
    part.distances = image->distances + (size_t)(y + lead + (int)part.rows.first) * stream->plan.config.cols;
    part.max_distance = CBL_MIN(lead, image->context_reach);
    return part;
}

/* Clears the pixels that are not wanted, as far out as a later layer's tile may read them. */
static void clear_my_surroundings(cbl_tensor strip, cbl_strip_part wanted, int reach)
{
    const cbl_range mine = cbl_my_columns(strip.shape);
    const int farthest = wanted.max_distance + CBL_TILE_SIDE - 1 + reach;
    const size_t bytes = cbl_floats_of(strip.shape.c, strip.is_bf16) * sizeof(float);
    const uint8_t *distances = wanted.distances;
    for (size_t row = wanted.rows.first; row < wanted.rows.end; row++, distances += strip.shape.w)
        for (size_t col = mine.first; col < mine.end; col++)
            if (distances[col] > wanted.max_distance && distances[col] <= farthest)
                memset(cbl_tensor_at(strip, row * strip.shape.w + col), 0, bytes);
}

static void copy_my_columns(float *to, const float *from, size_t size, const cbl_buffer *buffer)
{
    cbl_range mine = cbl_my_columns(buffer->shape);
    for (size_t at = mine.first * pixel_size(buffer); at < size; at += row_size(buffer))
        memcpy(to + at, from + at, (mine.end - mine.first) * pixel_size(buffer) * sizeof *to);
}

static void save_rows(const cbl_cpu_stream *stream, int index)
{
    const cbl_buffer *buffer = &stream->plan.values[index];
    copy_my_columns(stream->rows[index].saved,
                    cbl_executor_buffer(&stream->executor, buffer).data +
                        stream->strip_rows * row_size(buffer),
                    saved_size(stream, index), buffer);
}

/* Runs before a step. It restores the saved rows of the buffers whose lifetime starts with the step, and
 * saves those of the buffers whose lifetime ends with it. The step's own barrier serves for both copies,
 * unless the step writes into restored rows. Returns whether a barrier is still needed. */
static bool exchange_rows(const cbl_cpu_stream *stream, int time)
{
    const cbl_plan *plan = &stream->plan;
    int result = plan->steps[time].result, written = plan->nodes[result].buffer;
    bool copied = false;
    for (int i = 0; i < plan->buffer_count; i++) {
        const cbl_buffer *buffer = &plan->values[i];
        if (saved_size(stream, i) == 0 || (buffer->first != time && buffer->last != time)) continue;
        if (buffer->first == time)
            copy_my_columns(cbl_executor_buffer(&stream->executor, buffer).data, stream->rows[i].saved,
                            saved_size(stream, i), buffer);
        else
            save_rows(stream, i);
        copied = true;
    }
    if (plan->values[written].first != time || stream->leads[result] == stream->rows[written].lead)
        return copied;
    cbl_barrier_wait(stream->executor.barrier);
    return false;
}

static void run_strip(const cbl_cpu_stream *stream, int y)
{
    const cbl_plan *plan = &stream->plan;
    for (int i = 0; i < plan->step_count; i++) {
        const cbl_step *planned = &plan->steps[i];
        const cbl_strip_part wanted = wanted_part(stream, y, planned->result);
        const cbl_range useful = wanted.rows;
        bool needs_barrier = exchange_rows(stream, i);
        if (!planned->idle && useful.first < useful.end) {
            cbl_executor_run_step(&stream->executor, i, CBL_FORWARD, wanted);
            needs_barrier = false;
        }
        bool is_view = planned->idle && planned->result != stream->input;
        const bool is_read_on = !is_view && planned->result != stream->output;
        if (is_read_on && wanted.distances) {
            clear_my_surroundings(stream->executor.steps[i].y, wanted, stream->layer_reach);
            needs_barrier = true;
        }
        if (is_read_on && useful.end - useful.first < (size_t)stream->strip_rows) {
            clear_rows(stream->executor.steps[i].y, 0, useful.first);
            clear_rows(stream->executor.steps[i].y, useful.end, stream->strip_rows);
            needs_barrier = true;
        }
        if (needs_barrier) cbl_barrier_wait(stream->executor.barrier);
    }
    /* An input's and an output's buffers are never shared, and last to the end of the strip. */
    for (int i = 0; i < plan->buffer_count; i++)
        if (plan->values[i].last >= plan->step_count) save_rows(stream, i);
    cbl_barrier_wait(stream->executor.barrier);
}

/* Keeps the first failure. */
static void note_failure(cbl_cpu_stream *stream, cbl_status status, const cbl_error *err)
{
    cbl_status none = CBL_OK;
    if (status && atomic_compare_exchange_strong(&stream->status, &none, status) && stream->err)
        *stream->err = *err;
}

static void read_my_rows(cbl_cpu_stream *stream, int y)
{
    int lead = stream->leads[stream->input];
    cbl_tensor strip = strip_of(stream, stream->input, lead, 0);
    cbl_range mine = cbl_my_part(useful_rows(stream, y, stream->input), 1);
    int first = (int)mine.first, count = (int)(mine.end - mine.first);
    cbl_error err;
    if (count)
        note_failure(stream,
                     stream->image->read_rows(stream->image->context, y + lead + first, count,
                                              cbl_tensor_at(strip, (size_t)first * strip.shape.w), &err),
                     &err);
}

static void write_my_rows(cbl_cpu_stream *stream, int y)
{
    const cbl_stream_image *image = stream->image;
    cbl_tensor strip = strip_of(stream, stream->output, 0, 0);
    int rows = CBL_MIN(stream->strip_rows, image->end - y);
    cbl_range mine = cbl_my_share(rows, 1);
    const float *values = strip.data + mine.first * cbl_elements(strip.shape) / stream->strip_rows;
    cbl_error err;
    if (mine.first < mine.end)
        note_failure(stream,
                     image->write_rows(image->context, y + (int)mine.first, (int)(mine.end - mine.first),
                                       values, &err),
                     &err);
    if (image->report && omp_get_thread_num() == 0)
        note_failure(stream,
                     image->report(image->context,
                                   (double)(y + rows - image->first) / (image->end - image->first), &err),
                     &err);
}

/* The team stays together for the whole image, since OpenMP's threads spin between parallel regions. */
static void run_strips(void *context)
{
    cbl_cpu_stream *stream = context;
    const cbl_stream_image *image = stream->image;
    int reach = stream->leads[stream->input], warm_up_rows = reach + CBL_MIN(reach, image->first);
    for (int y = image->first - (int)cbl_round_up(warm_up_rows, stream->strip_rows); y < image->end;
         y += stream->strip_rows) {
        read_my_rows(stream, y);
        cbl_barrier_wait(stream->executor.barrier);
        /* All threads read the same status, since none can fail before the next barrier. */
        bool failed = stream->status != CBL_OK;
        cbl_barrier_wait(stream->executor.barrier);
        if (failed) return;
        run_strip(stream, y);
        if (y >= image->first) write_my_rows(stream, y);
    }
}

cbl_status cbl_cpu_stream_run(cbl_cpu_stream *stream, const cbl_stream_image *image, cbl_error *err)
{
    for (int i = 0; i < stream->plan.buffer_count; i++)
        memset(stream->rows[i].saved, 0, saved_size(stream, i) * sizeof(float));
    stream->image = image;
    stream->status = CBL_OK;
    stream->err = err;
    cbl_executor_run(&stream->executor, run_strips, stream);
    return stream->status;
}
