/* A training set, prepared for a model: each cube is viewed in the model's bands, and keeps only the
 * labels that have data. */
#pragma once

#include "classify/samples/gather.h"
#include "cube/source_cache.h"

/* Starts zeroed, and must not move once it is open. The arrays have an entry for each cube. */
typedef struct {
    cbl_scene *items;
    cbl_placed_labels *placed;
    bool *drawn; /* for each label before cbl_scenes_draw, whether it stayed; NULL if all did */

    const cbl_job *job;
    const cbl_training_set *set;
    const cbl_model *model;
    cbl_labels *labels; /* they borrow all but their items from the set's */
    size_t label_count;
    cbl_source_cache views;
    cbl_pool pool;
} cbl_scenes;

/* A model for the bands of the first cube, less those that are bad in any cube with the same bands. */
cbl_status cbl_scenes_new_model(cbl_model **model, const cbl_training_set *set, const char *method,
                                cbl_error *err);
/* Leaves out the labels without data, with a notice, and gives the model its classes and its units. Unless
 * the model `ignores_gain`, the cubes must be in the same units. */
cbl_status cbl_scenes_open(cbl_scenes *scenes, cbl_label_stats *stats, const cbl_job *job,
                           const cbl_training_set *set, cbl_model *model, bool ignores_gain, cbl_error *err);
/* Keeps a random draw of about `max` labels. With 0, it keeps them all. */
cbl_status cbl_scenes_draw(cbl_scenes *scenes, size_t max, cbl_error *err);
void cbl_scenes_free(cbl_scenes *scenes);
