/* What the two kinds of scan share. Raw lines go into a ring, which is a source like any other. The job's own
 * pipeline is set up on the first delay + 1 lines, and from then on is given a strip of rows whenever a line
 * is due and none is ready. A kind may instead make each line by itself. */
#pragma once

#include "api/call.h"
#include "cube/strips.h"
#include "io/line_stream.h"

/* A kind of scan puts a cbl_scan first in its state. The operation has no `run`. */
typedef struct {
    const cbl_operation *operation;
    /* Refuses what it can before any line has come; `blank` has the lines' bands. Sets the layout's delay,
     * rows and bands, and allocates the ring. */
    cbl_status (*prepare)(cbl_scan *scan, cbl_source *blank, cbl_error *err);
    /* Fills the strips up to `cols` and plans them, once the first lines are there. */
    cbl_status (*start)(cbl_scan *scan, cbl_error *err);
    cbl_status (*see_line)(cbl_scan *scan, cbl_error *err); /* called for each later line; may be NULL */
    bool gives_ids;
    cbl_status (*before_strip)(cbl_scan *scan, cbl_error *err); /* may be NULL */
    void (*finish)(cbl_scan *scan); /* called when a flush finds no more lines; may be NULL */
} cbl_scan_kind;

struct cbl_scan {
    cbl_sink queue; /* takes a strip's results */
    cbl_line_options line;
    cbl_read_options read;
    int delay; /* as asked for, or -1 */

    const cbl_scan_kind *kind;
    cbl_options *options;
    cbl_job job;
    cbl_notice_log notices;
    cbl_scan_layout layout;
    cbl_ring ring;
    cbl_source *lines; /* NULL until the start */
    cbl_strips strips;
    /* If set, it fills `results` with one line, and the strips only space the calls of `before_strip`. */
    cbl_status (*make_line)(cbl_scan *scan, cbl_error *err);
    float *results; /* of the lines from `first` to `end` */
    uint16_t *ids;
    int64_t first, end, given;
    bool has_ended;
    cbl_status status;
    cbl_error failure;
    cbl_pool pool, strip_pool;
};

extern const cbl_option cbl_scan_option_table[];
/* The last groups of a kind's operation. */
#define CBL_SCAN_OPTION_GROUPS                                                                               \
    {cbl_line_option_table, offsetof(cbl_scan, line)}, {cbl_scan_option_table, 0},                           \
        {cbl_device_option_table, offsetof(cbl_scan, job)},                                                  \
    {                                                                                                        \
        cbl_read_option_table, offsetof(cbl_scan, read)                                                      \
    }

cbl_status cbl_scan_open(cbl_scan **scan, const cbl_scan_kind *kind, const cbl_options *options,
                         cbl_error *err);
/* Sizes and allocates the strips, in place of any earlier ones. A kind calls it when it changes their tiling.
 */
cbl_status cbl_scan_plan_strips(cbl_scan *scan, cbl_error *err);
/* The same for a kind that makes each line by itself. */
cbl_status cbl_scan_plan_lines(cbl_scan *scan, cbl_status (*make_line)(cbl_scan *scan, cbl_error *err),
                               cbl_error *err);
/* Averaging the reference frames, or learning from the lines, takes much memory for a moment. glibc keeps
 * that until this is called. */
void cbl_scan_return_free_memory(void);
/* Tells the user that a longer delay is much faster. */
void cbl_scan_note_short_delay(const cbl_scan *scan);
cbl_status cbl_scan_require_delay(const cbl_scan *scan, int margin, cbl_error *err);
