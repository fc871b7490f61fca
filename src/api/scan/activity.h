/* Measures how much the lines of a stream change from one to the next. That tells a scene from a closed
 * shutter, whatever its level and fixed pattern, as the shutter changes only by its noise. */
#pragma once

#include "cube/source.h"

/* A level is the activity that so many lines reach. Fewer are a glint, and too few to learn a scene from. */
enum { CBL_ACTIVE_LINES = 8 };

typedef struct {
    cbl_window lines;
    /* For each of those: the deviation, along the line, of the change in the mean of the good bands. */
    double *of_lines;
    double level;
} cbl_activity;

/* `lines` is as wide as the source. `activity` starts zeroed, but with room for the most lines, and keeps
 * what it knows of them from one call to the next. `pool` is for scratch. */
cbl_status cbl_activity_measure(cbl_activity *activity, cbl_pool *pool, cbl_source *source, cbl_window lines,
                                cbl_error *err);
/* The lines from the first one on whose activity exceeds `least`; no rows if none does. */
cbl_window cbl_activity_from_first(const cbl_activity *activity, double least);
