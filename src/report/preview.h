/* Draws cubes and maps at full size, for `preview`. Each function streams red, green and blue in 0..255 to a
 * sink, and does not commit it. Missing and unlabelled pixels are black. */
#pragma once

#include "cube/tiling.h"
#include "labels/classes.h"
#include "report/colour_bands.h"

cbl_status cbl_draw_cube(const cbl_job *job, cbl_source *cube, const cbl_colour_bands *colours,
                         cbl_sink *sink, cbl_error *err);
cbl_status cbl_draw_map(const cbl_job *job, cbl_source *map, const cbl_classes *classes, cbl_sink *sink,
                        cbl_error *err);
