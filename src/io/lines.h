/* A camera's raw lines as a source, settled and calibrated just as a file is. */
#pragma once

#include "cube/ring.h"
#include "io/io.h"

/* Either the header or all the rest. */
typedef struct {
    const char *header;
    int cols, bands, type, interleave;
} cbl_line_options;
extern const cbl_option cbl_line_option_table[];

/* Sets ring->line_bytes. The source has the rows that the ring has now, and is settled by them; an empty ring
 * stands for one line of zeros. Whoever adds rows raises the number in the source, or in a view on it. */
cbl_status cbl_open_lines(cbl_source **source, cbl_ring *ring, cbl_job *job, const cbl_line_options *lines,
                          const cbl_read_options *options, cbl_error *err);
/* For each row that is added later. */
cbl_status cbl_note_line(cbl_source *source, int row, cbl_error *err);
