/* Pictures of cubes and maps. Each streams red, green and blue in 0..255 to a sink, and does not commit it.
 * Whatever is missing or unlabelled is black. */
#pragma once

#include "cube/tiling.h"
#include "labels/classes.h"
#include "report/colour_bands.h"

cbl_status cbl_draw_cube(const cbl_job *job, cbl_source *cube, const cbl_colour_bands *colours,
                         cbl_sink *sink, cbl_error *err);
cbl_status cbl_draw_map(const cbl_job *job, cbl_source *map, const cbl_classes *classes, cbl_sink *sink,
                        cbl_error *err);
