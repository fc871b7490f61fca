/* The labels of one or more cubes, laid out on the ground, and the search for their neighbours. Cubes that
 * are placed on one map share a plane, whose pixels are those of the coarsest. Any other cube has its own. */
#pragma once

#include "labels/labels.h"

/* What regions and folds need for each label, at their peak. */
enum { CBL_SITE_BYTES = 160 };

typedef struct {
    const cbl_labels *labels;
    int map;             /* equal for the cubes whose transforms lead to one reference system */
    double transform[6]; /* GDAL's six terms; zeros for cubes that lie pixel on pixel */
} cbl_placed_labels;

typedef struct {
    int plane, row, col;
    int class_index, cube, feature;
    int label; /* its place among the labels of all the cubes in turn */
} cbl_site;

typedef struct {
    int count, class_count, cube_count;
    cbl_site *items; /* by plane, row and column */
    int *class_sizes;
} cbl_sites;

/* `classes` are those of all the cubes. The result belongs to `pool`. */
cbl_status cbl_sites_of_labels(cbl_sites *sites, cbl_pool *pool, const cbl_job *job,
                               const cbl_placed_labels *cubes, int count, const cbl_classes *classes,
                               cbl_error *err);

/* Moves `cursor` forward to the first site at or after the place `down` rows and `right` columns from `from`,
 * and returns it. A cursor that follows all the sites in turn costs one pass. */
int cbl_sites_seek(const cbl_sites *sites, int *cursor, const cbl_site *from, int down, int right);
/* The site at `index`, if there is one and it lies `down` rows from `from`; else NULL. */
const cbl_site *cbl_site_in_row(const cbl_sites *sites, int index, const cbl_site *from, int down);

/* For each site, how far the nearest marked one is, in rows or columns, whichever is more; `most` + 1 where
 * it is farther than `most`. */
cbl_status cbl_sites_distances(int *distances, const cbl_sites *sites, const bool *marked, int most,
                               cbl_error *err);
