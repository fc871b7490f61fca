/* Active learning: picks the pixels whose labels would improve a model most, spread over the scene. */
#pragma once

#include "classify/classify.h"

enum { CBL_MAX_PICKS = 10000 };

typedef enum { CBL_PICK_MARGIN, CBL_PICK_ENTROPY, CBL_PICK_RANDOM } cbl_pick_strategy;
extern const char *const cbl_pick_strategy_names[];

typedef struct {
    int count;
    int strategy; /* a cbl_pick_strategy */
    /* The minimum distance between picks, in pixels, or NaN to choose one at which all of them fit. */
    double spacing;
    const cbl_labels *labelled, *pool; /* pixels to avoid, and to keep to; either may be NULL */
} cbl_pick_rule;

typedef struct {
    int count;        /* fewer than were asked for where no more fit */
    cbl_label *items; /* the most useful first, each with the id that the model gives it */
    double spacing;
    size_t eligible; /* the pixels that there were to pick from */
} cbl_picks;

/* Streams the cube through the model. The items belong to `pool`. */
cbl_status cbl_pick_pixels(cbl_picks *picks, cbl_pool *pool, const cbl_job *job, const cbl_model *model,
                           cbl_source *cube, const cbl_pick_rule *rule, cbl_error *err);
