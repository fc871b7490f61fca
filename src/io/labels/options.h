/* The options that tell how to read a label file, where the file itself does not. */
#pragma once

#include "base/option.h"

typedef struct {
    const char *field, *crs, *background;
    bool only_places; /* the classes do not matter, so no field is needed, and nothing conflicts */
    bool are_shared;  /* by several files, so `field` and `crs` are not meant for one that `suggest` wrote */
} cbl_label_options;
extern const cbl_option cbl_label_option_table[];
