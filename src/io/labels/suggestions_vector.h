/* Writes the points of io/labels/suggestions.h through GDAL. */
#pragma once

#include "labels/labels.h"

typedef struct {
    const cbl_label *points;
    int count;
    const char **guesses;
    double *x, *y;
    const char *crs; /* or NULL */
    bool is_on_earth;
} cbl_suggested_points;

/* Replaces the empty file at `path`, beside which a Shapefile leaves its other parts. */
cbl_status cbl_write_vector_points(const char *path, const cbl_suggested_points *points, cbl_pool *pool,
                                   cbl_error *err);
