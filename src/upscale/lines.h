/* Upscales a growing cube one row at a time. Unlike tiles, that repeats no work on the bands, and needs no
 * queue of results. */
#pragma once

#include "upscale/upscale.h"

enum { CBL_LINES_BEHIND = 8 }; /* the rows above the first that are enough for a start */

typedef struct cbl_upscale_lines cbl_upscale_lines;

/* `source` will have at most `delay` rows below the one that is made. It is borrowed, like the pipeline,
 * which must have given its tiling for that source. The method has no `enlarge`. *lines stays NULL if whole
 * rows do not fit the job's budget, or if the delay is too short, as this needs a few rows more than tiles.
 * Free it even after a failure. */
cbl_status cbl_upscale_lines_open(cbl_upscale_lines **lines, cbl_upscale_pipeline *pipeline,
                                  cbl_source *source, int delay, cbl_error *err);
/* Whether the delay is so short that most of the method's work goes into margins. */
bool cbl_upscale_lines_are_slow(const cbl_upscale_lines *lines);
/* Fills `out`, which is one enlarged row of the source. `held` is the rows that can be read, and no more will
 * come if `has_ended`. If the row does not follow the last one, the work starts anew. */
cbl_status cbl_upscale_lines_make(cbl_upscale_lines *lines, cbl_window held, bool has_ended, cbl_tile *out,
                                  cbl_error *err);
void cbl_upscale_lines_free(cbl_upscale_lines *lines);
