/* Chooses the size of the tiles in which a cube is streamed. */
#pragma once

#include "base/job.h"
#include "cube/sink.h"
#include "cube/tiling_spec.h"

typedef struct {
    cbl_tiling tiling; /* with `up` and `down` at least 1, and no output bands unless there is a sink */
    const cbl_cube_info *info;
    int block_rows, sink_rows; /* the fewest rows of a core that suit both files, and the sink alone */
    int depth;                 /* sets of buffers; with 2, reading and writing overlap the work */
    int rows, cols;            /* of a core */
    int emit_rows;             /* the rows of a core that one output tile covers */
    int kept_rows;             /* input rows that a strip keeps for the next; 0 if they are read again */
} cbl_tile_plan;

cbl_status cbl_tile_plan_make(cbl_tile_plan *plan, const cbl_job *job, const cbl_cube_info *info,
                              const cbl_sink *sink, const cbl_tiling *tiling, cbl_error *err);
/* The size of the largest core with its margin. */
cbl_window cbl_tile_plan_input(const cbl_tile_plan *plan);
/* A window of the input, on the output's grid. */
cbl_window cbl_tile_plan_output(const cbl_tile_plan *plan, cbl_window window);
