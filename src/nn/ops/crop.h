/* The attributes of the op that cuts a box out of each sample. */
#pragma once

enum { CBL_CROP_AXES = 4 }; /* depth, rows, columns and channels */

typedef struct {
    int first[CBL_CROP_AXES], size[CBL_CROP_AXES];
} cbl_crop_box;
