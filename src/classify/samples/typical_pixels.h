/* Finds a typical labelled pixel of each class, with the patch that a model's method gets for it. The page
 * of `inspect` shows these. */
#pragma once

#include "classify/classify.h"

enum { CBL_MAX_EXAMPLES = 48 };

typedef struct {
    cbl_class class; /* the model's, or else the labels' */
    int row, col;
    cbl_patch patch;
} cbl_example;

typedef struct {
    int count;
    cbl_example items[CBL_MAX_EXAMPLES]; /* of the first classes that have a pixel with data */
    int side, channels;                  /* of the patches */
    int pair[2];                         /* the two items whose classes' mean features are nearest */
} cbl_examples;

/* Of a few pixels spread through each class, takes the one whose features are nearest to their mean. The
 * patches belong to `pool`. Fails when no labelled pixel has data. */
cbl_status cbl_find_examples(cbl_examples *examples, cbl_pool *pool, const cbl_job *job,
                             const cbl_model *model, cbl_source *cube, const cbl_labels *labels,
                             cbl_error *err);
