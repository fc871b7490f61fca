/* A stream of raw lines from a camera, as a source. The read options and calibration apply just as they do to
 * a file. */
#pragma once

#include "cube/ring.h"
#include "io/io.h"

/* The layout of a line. Give either the header or all of the other fields. */
typedef struct {
    const char *header;
    int cols, bands, type, interleave;
} cbl_line_options;
extern const cbl_option cbl_line_option_table[];

/* Opens the lines that the ring holds now, and sets ring->line_bytes. Bad bands and saturation levels are
 * found from those lines; an empty ring counts as one line of zeros. A caller that adds lines must raise the
 * number of rows in the source, or in a view on it. */
cbl_status cbl_line_stream_open(cbl_source **source, cbl_ring *ring, cbl_job *job,
                                const cbl_line_options *lines, const cbl_read_options *options,
                                cbl_error *err);
/* Updates the saturation levels with a line that was added after the source was opened. */
cbl_status cbl_line_stream_update(cbl_source *source, int row, cbl_error *err);
