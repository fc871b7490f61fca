#include "api/scan/scan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "api/options.h"
#include "base/c_locale.h"
#include "base/numbers.h"
#include "base/progress.h"
#include "io/calibration/frame_files.h"
#include "io/storage/sample_types.h"
#include "linalg/linalg.h"
#include "nn/device.h"

/* Rows start again after so many lines: a multiple of any stride that a network may align its work to. */
enum { ROW_CYCLE = 55440, LONGEST_DELAY = 10000 };
enum { SLOW_MARGIN_RATIO = 8 };   /* The user is told of a margin that is so many times a strip's height. */
enum { MAX_KEPT_NOTICES = 1000 }; /* as a stream may never end */

const cbl_option cbl_scan_option_table[] = {
    {CBL_FIELD(cbl_scan, delay, INT), .min = 0, .max = LONGEST_DELAY,
     .help = "lines between a line and its result; more take more memory and less time"},
    {0},
};

/* A stream has no end to measure progress against, so the listener hears only of the line. */
static bool pass_progress(void *user, const cbl_progress *progress)
{
    (void)progress;
    const cbl_scan *s = user;
    const cbl_listener *listener = &s->options->listener;
    char detail[32];
    snprintf(detail, sizeof detail, "line %lld", (long long)s->ring.count);
    return !listener->progress ||
           listener->progress(listener->user,
                              &(cbl_progress){.task = "scanning", .detail = detail, .seconds_left = -1});
}

static void pass_notice(void *user, const char *message)
{
    const cbl_listener *listener = &((const cbl_scan *)user)->options->listener;
    if (listener->notice) listener->notice(listener->user, message);
}

void cbl_scan_return_free_memory(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

static cbl_status check_description(const cbl_call *call, cbl_error *err)
{
    const bool has_header = cbl_call_has(call, "header");
    for (const cbl_option *option = cbl_line_option_table + 1; option->name; option++) {
        if (cbl_call_has(call, option->name) != has_header) continue;
        if (has_header)
            return cbl_fail(err, CBL_ERR_USAGE, "--header already describes the lines; leave out --%s",
                            option->name);
        return cbl_fail(err, CBL_ERR_USAGE,
                        "--%s is missing; describe the lines with --header, or with --cols, --bands, --type "
                        "and --interleave",
                        option->name);
    }
    return CBL_OK;
}

/* A stream has no folder to find frames in, and no fixed rows. */
static cbl_status limit_calibration(cbl_read_options *read, cbl_error *err)
{
    if (read->camera == CBL_CAMERA_SNAPSHOT)
        return cbl_fail(err, CBL_ERR_USAGE,
                        "a stream comes from a push-broom camera; leave out --camera snapshot");
    if (read->white_area && (!read->white || cbl_waived_frames(read) & CBL_WHITE_FRAME))
        return cbl_fail(err, CBL_ERR_USAGE,
                        "a stream has no scene for --white-area to lie in; give a capture that shows the "
                        "white reference as --white");
    read->camera = CBL_CAMERA_PUSHBROOM;
    read->unwanted_frames = CBL_BOTH_FRAMES;
    return CBL_OK;
}

/* Opens everything once on a blank line, so that wrong files are refused before any line arrives. Notices are
 * dropped here, because the real start repeats them. */
static cbl_status prepare(cbl_scan *s, cbl_error *err)
{
    const cbl_call call = {.options = s->options};
    CBL_TRY(cbl_options_bind(s->options, s->kind->operation, s, &s->job, err));
    CBL_TRY(check_description(&call, err));
    CBL_TRY(limit_calibration(&s->read, err));
    if (!cbl_call_has(&call, "delay")) s->delay = -1;
    cbl_job_allow_for_program(&s->job);
    /* A camera cannot wait for a GPU to start in the middle of a scan. */
    if (s->job.device == CBL_DEVICE_AUTO) s->job.device = CBL_DEVICE_CPU;
    CBL_TRY(cbl_check_device(&s->job, err));
    s->job.listener = (cbl_listener){0};
    cbl_source *blank;
    CBL_TRY(cbl_line_stream_open(&blank, &s->ring, &s->job, &s->line, &s->read, err));
    s->job.listener = (cbl_listener){pass_progress, pass_notice, s};
    cbl_scan_layout *layout = &s->layout;
    cbl_status status = cbl_notice_log_start(&s->notices, &s->job, err);
    s->notices.limit = MAX_KEPT_NOTICES;
    if (!status) status = s->kind->prepare(s, blank, err);
    layout->line_bytes = s->ring.line_bytes;
    layout->cols = blank->info.cols * layout->rows;
    cbl_source_free(blank);
    cbl_scan_return_free_memory();
    CBL_TRY(status);
    const double values = (double)layout->rows * layout->cols * layout->bands;
    CBL_TRY(cbl_require_memory(&s->job, 2 * values * sizeof(float), "one finished line", err));
    layout->finished_bytes = (size_t)values * (s->kind->gives_ids ? sizeof *s->ids : sizeof *s->results);
    return CBL_OK;
}

cbl_status cbl_scan_open(cbl_scan **scan, const cbl_scan_kind *kind, const cbl_options *options,
                         cbl_error *err)
{
    *scan = NULL;
    CBL_TRY(cbl_linalg_reserve(err));
    cbl_scan *s = calloc(1, kind->operation->state_size);
    if (!s) return cbl_out_of_memory(err);
    s->kind = kind;
    s->job = cbl_job_default();
    locale_t locale;
    cbl_status status = cbl_options_copy(&s->options, options, err);
    if (!status) status = cbl_c_locale_enter(&locale, err);
    if (!status) {
        status = prepare(s, err ? err : &s->failure);
        cbl_c_locale_leave(locale);
    }
    if (status)
        cbl_scan_free(s);
    else
        *scan = s;
    return status;
}

cbl_scan_layout cbl_scan_get_layout(const cbl_scan *scan)
{
    return scan->layout;
}

cbl_status cbl_scan_require_delay(const cbl_scan *scan, int margin, cbl_error *err)
{
    if (scan->layout.delay >= margin) return CBL_OK;
    return cbl_fail(err, CBL_ERR_USAGE,
                    "a line's result depends on the next %d lines, so raise --delay from %d to at least that",
                    margin, scan->layout.delay);
}

static size_t finished_values(const cbl_scan *s)
{
    return (size_t)s->layout.rows * s->layout.cols * s->layout.bands;
}

static cbl_status enqueue(cbl_sink *sink, const cbl_tile *tile, cbl_error *err)
{
    (void)err;
    const cbl_scan *s = (cbl_scan *)sink;
    const cbl_scan_layout *layout = &s->layout;
    const cbl_tile queue = {
        .window = {.row = (int)(s->first - s->ring.origin) * layout->rows, .cols = layout->cols},
        .bands = layout->bands,
        .values = s->results};
    cbl_tile_copy_window(&queue, tile, tile->window);
    return CBL_OK;
}

void cbl_scan_note_short_delay(const cbl_scan *s)
{
    cbl_notice(&s->job, "most of the work goes into margins; --delay %d is much faster",
               2 * s->strips.tiling.margin);
}

/* Starts a new plan, with strips as tall as the delay allows. */
static cbl_status fit_delay(cbl_scan *s, cbl_error *err)
{
    cbl_strips *strips = &s->strips;
    cbl_pool_free(&s->strip_pool);
    strips->rows = CBL_MIN(strips->rows, s->layout.delay - strips->tiling.margin + 1);
    return cbl_scan_require_delay(s, strips->tiling.margin, err);
}

static cbl_status allocate_results(cbl_scan *s, int lines, cbl_error *err)
{
    const size_t line = finished_values(s) * sizeof(float);
    CBL_TRY(cbl_hold_memory(&s->job, &s->strip_pool, (double)line * lines, "the finished lines", err));
    s->results = cbl_pool_alloc(&s->strip_pool, lines, line);
    return s->results ? CBL_OK : cbl_out_of_memory(err);
}

cbl_status cbl_scan_plan_lines(cbl_scan *s, cbl_status (*make_line)(cbl_scan *scan, cbl_error *err),
                               cbl_error *err)
{
    s->make_line = make_line;
    CBL_TRY(fit_delay(s, err));
    return allocate_results(s, 1, err);
}

cbl_status cbl_scan_plan_strips(cbl_scan *s, cbl_error *err)
{
    cbl_strips *strips = &s->strips;
    s->make_line = NULL;
    CBL_TRY(fit_delay(s, err));
    const size_t affordable = CBL_MAX(s->job.ram / 3 / (finished_values(s) * sizeof(float)), 1);
    const bool is_low = affordable < (size_t)CBL_MIN(strips->rows, strips->tiling.margin);
    strips->rows = (int)CBL_MIN((size_t)strips->rows, affordable);
    if (s->job.tile) strips->cols = s->job.tile;
    CBL_TRY(allocate_results(s, strips->rows, err));
    s->ids = CBL_NEW(&s->strip_pool, uint16_t, s->layout.cols);
    if (s->strip_pool.failed) return cbl_out_of_memory(err);
    const int wanted_cols = CBL_MIN(strips->cols, strips->source->info.cols);
    CBL_TRY(cbl_strips_alloc(strips, &s->job, &s->strip_pool, err));
    const bool is_narrow = strips->cols < CBL_MIN(wanted_cols / 2, 2 * strips->tiling.margin);
    if (is_low || is_narrow)
        cbl_notice(&s->job,
                   "most of the work goes into margins, for lack of memory; more --ram is much faster");
    else if (strips->rows * SLOW_MARGIN_RATIO < strips->tiling.margin)
        cbl_scan_note_short_delay(s);
    return CBL_OK;
}

static cbl_status start(cbl_scan *s, cbl_error *err)
{
    cbl_strips *strips = &s->strips;
    s->queue.write = enqueue;
    strips->sink = &s->queue;
    CBL_TRY(cbl_line_stream_open(&s->lines, &s->ring, &s->job, &s->line, &s->read, err));
    cbl_scan_return_free_memory();
    CBL_TRY(s->kind->start(s, err));
    cbl_scan_return_free_memory();
    return CBL_OK;
}

static cbl_status give_line(cbl_scan *s, const void **finished, cbl_error *err)
{
    if (!s->lines) CBL_TRY(start(s, err));
    if (s->given == s->end) {
        if (s->kind->before_strip) CBL_TRY(s->kind->before_strip(s, err));
        if (s->make_line) cbl_scan_return_free_memory();
        s->first = s->end;
        s->end = CBL_MIN(s->first + s->strips.rows, s->ring.count);
    }
    s->strips.source->info.rows = cbl_ring_rows(&s->ring);
    if (s->make_line)
        CBL_TRY(s->make_line(s, err));
    else if (s->given == s->first)
        CBL_TRY(cbl_strips_run(&s->strips, (int)(s->first - s->ring.origin), (int)(s->end - s->first), err));
    const float *values = s->results + (size_t)(s->make_line ? 0 : s->given - s->first) * finished_values(s);
    s->given++;
    if (s->kind->gives_ids)
        cbl_encode_samples(s->ids, values, s->layout.cols, (cbl_sample_type){'u', 2, false}, 0);
    *finished = s->kind->gives_ids ? (const void *)s->ids : values;
    return CBL_OK;
}

static cbl_status take_line(cbl_scan *s, const void *line, cbl_error *err)
{
    cbl_ring *ring = &s->ring;
    if (cbl_ring_rows(ring) == 2 * ROW_CYCLE) ring->origin += ROW_CYCLE;
    const int row = cbl_ring_rows(ring);
    memcpy(cbl_ring_line(ring, row), line, ring->line_bytes);
    ring->count++;
    if (!s->lines) return CBL_OK;
    CBL_TRY(cbl_line_stream_update(s->lines, row, err));
    return s->kind->see_line ? s->kind->see_line(s, err) : CBL_OK;
}

/* `line` is NULL after the end. */
static cbl_status step(cbl_scan *s, const void *line, const void **finished, cbl_error *err)
{
    CBL_TRY(cbl_task_report(&(cbl_task){.job = &s->job, .name = "scanning"}, 0, "", err));
    if (line) CBL_TRY(take_line(s, line, err));
    if (s->given + (line ? s->layout.delay : 0) < s->ring.count) return give_line(s, finished, err);
    if (!line && s->lines && s->kind->finish) s->kind->finish(s);
    return CBL_OK;
}

static cbl_status advance(cbl_scan *s, const void *line, const void **finished, cbl_error *err)
{
    locale_t locale;
    if (!s->status) s->status = cbl_c_locale_enter(&locale, &s->failure);
    if (!s->status) {
        s->status = step(s, line, finished, &s->failure);
        cbl_c_locale_leave(locale);
    }
    if (s->status && err) *err = s->failure;
    return s->status;
}

cbl_status cbl_scan_push(cbl_scan *scan, const void *line, size_t bytes, const void **finished,
                         cbl_error *err)
{
    *finished = NULL;
    if (scan->has_ended)
        return cbl_fail(err, CBL_ERR_USAGE, "the scan has been flushed; open another for more lines");
    if (!line || bytes != scan->layout.line_bytes)
        return cbl_fail(err, CBL_ERR_USAGE, "a line has %zu bytes, not %zu", scan->layout.line_bytes,
                        line ? bytes : 0);
    return advance(scan, line, finished, err);
}

cbl_status cbl_scan_flush(cbl_scan *scan, const void **finished, cbl_error *err)
{
    *finished = NULL;
    scan->has_ended = true;
    return advance(scan, NULL, finished, err);
}

void cbl_scan_free(cbl_scan *scan)
{
    if (!scan) return;
    scan->kind->operation->release(scan);
    cbl_source_free(scan->lines);
    cbl_pool_free(&scan->strip_pool);
    cbl_pool_free(&scan->pool);
    cbl_notice_log_free(&scan->notices);
    cbl_job_free(&scan->job);
    cbl_options_free(scan->options);
    free(scan);
}
