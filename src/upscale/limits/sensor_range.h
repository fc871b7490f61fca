/* Finds the ends of the range that a cube's values can take, as far as the values show them. */
#pragma once

#include "upscale/first_pass.h"

typedef struct {
    float floor;   /* zero, or minus infinity for a signed band */
    float ceiling; /* the value at which the cube is saturated, or infinity */
} cbl_sensor_range;

/* Fills one range for each band. */
void cbl_find_sensor_ranges(cbl_sensor_range *ranges, const cbl_cube_info *info,
                            const cbl_cube_statistics *statistics);
