/* What registering a guide has corrected, beyond the place that its size or georeferencing gave it. */
#pragma once

#include <stdbool.h>

typedef struct {
    /* How much further right and down the scene's centre lay, in the guide's pixels. */
    double shift_x, shift_y;
    double rotation;   /* of the scene in the guide, in degrees clockwise */
    double zoom;       /* how many times larger the scene was in the guide */
    double distortion; /* the RMS of the smooth displacement that remains, in the guide's pixels */
    bool was_searched; /* the guide had no usable place, and was found by a search */
    bool is_mirrored;  /* the scene was mirrored left to right in the guide, before that rotation */
} cbl_guide_correction;
