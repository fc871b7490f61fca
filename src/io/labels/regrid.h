/* A map of class ids on another grid, by nearest neighbour. */
#pragma once

#include "labels/labels.h"

/* Appends a label for each pixel of `grid` whose centre falls on a class in `map`. Both have a position. Time
 * and memory follow the labelled part of the map. Sets `seen`, which has a flag for each id, for those in
 * that part. */
cbl_status cbl_regrid_labels(cbl_labels *labels, bool *seen, const cbl_job *job, cbl_source *map,
                             const cbl_cube_info *grid, cbl_error *err);
