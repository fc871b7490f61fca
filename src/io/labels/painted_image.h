/* PNG, TIFF, JPEG and BMP files as pictures, in the sense of labels/paint.h. */
#pragma once

#include "base/job.h"
#include "cube/source.h"

typedef struct {
    cbl_source source;
    bool may_hold_ids; /* cbl_open_map reads it, if it is grey or has a palette */
    bool has_palette, has_alpha;
    bool zero_is_background; /* in its palette, whatever the other colours cover */
    int first_colour;        /* of the palette; may be CBL_TRANSPARENT */
} cbl_painted_image;

/* Leaves *picture NULL for what no paint program saves: another format or type, or one band with a map
 * position or class names. Free it as a source. */
cbl_status cbl_open_painted_image(cbl_painted_image **image, const cbl_job *job, const char *path,
                                  cbl_error *err);
