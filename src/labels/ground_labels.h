/* The labels of one or more cubes, laid out on the ground so that their neighbours can be found.
 *
 * Cubes whose positions are known relative to each other share a plane, whose pixels are those of the
 * coarsest of them. Any other cube has a plane of its own. Labels on different planes are never
 * neighbours. */
#pragma once

#include "labels/labels.h"

/* The peak memory that finding regions and planning folds take for each label. */
enum { CBL_GROUND_LABEL_BYTES = 160 };

/* One cube's labels, and where that cube lies. */
typedef struct {
    const cbl_labels *labels;
    int map;             /* equal for the cubes whose transforms lead to one reference system */
    double transform[6]; /* GDAL's six terms; zeros for cubes that lie pixel on pixel */
} cbl_placed_labels;

typedef struct {
    int plane, row, col;
    int class_index, cube, feature;
    int index; /* among the labels of all the cubes, cube after cube */
} cbl_ground_label;

typedef struct {
    int count, class_count, cube_count;
    cbl_ground_label *items; /* by plane, row and column */
    int *class_sizes;
} cbl_ground_labels;

/* `classes` are those of all the cubes. The result belongs to `pool`. */
cbl_status cbl_ground_labels_new(cbl_ground_labels *ground, cbl_pool *pool, const cbl_job *job,
                                 const cbl_placed_labels *cubes, int count, const cbl_classes *classes,
                                 cbl_error *err);

/* Moves `cursor` forward to the first label at or after the position `down` rows and `right` columns from
 * `from`, and returns it. So if `from` visits the labels in order, all the searches together take one
 * pass. */
int cbl_ground_labels_seek(const cbl_ground_labels *ground, int *cursor, const cbl_ground_label *from,
                           int down, int right);
/* The label at `index`, if there is one and it lies `down` rows from `from`; else NULL. */
const cbl_ground_label *cbl_ground_label_in_row(const cbl_ground_labels *ground, int index,
                                                const cbl_ground_label *from, int down);

/* For each label, the Chebyshev distance to the nearest marked one, or `max` + 1 if that is over `max`. */
cbl_status cbl_ground_labels_distances(int *distances, const cbl_ground_labels *ground, const bool *marked,
                                       int max, cbl_error *err);
