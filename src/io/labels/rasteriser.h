/* Brings a file's polygons, lines and points onto the grid. */
#pragma once

#include "io/labels/format.h"
#include "io/labels/projection.h"
#include "labels/rasterise.h"

/* What a file tells of its coordinates. */
typedef struct {
    enum { CBL_ON_MAP, CBL_IN_PIXELS, CBL_EITHER } kind;
    const char *crs;       /* or NULL */
    bool are_whole;        /* or end in .5, as pixels do */
    bool may_count_from_1; /* if they are pixels */
    cbl_bounds extent;
} cbl_coordinates;

/* A zeroed placer is closed. */
typedef struct {
    cbl_label_reading *reading;
    cbl_projection projection;
    cbl_bounds reach; /* holds the grid, in the file's coordinates */
    cbl_geometry shape;
    int capacity;
    double last[2]; /* the previous vertex */
    cbl_pool pool;
} cbl_placer;

/* Settles what the coordinates are, with --label-crs, and the likely cause should nothing land. */
cbl_status cbl_placer_open(cbl_placer *placer, cbl_label_reading *reading, cbl_coordinates coordinates,
                           cbl_error *err);
/* Give a feature's vertices, and then place it. `starts` marks the first of a ring or line, and a point. */
void cbl_placer_vertex(cbl_placer *placer, double x, double y, bool starts);
cbl_status cbl_placer_place(cbl_placer *placer, cbl_geometry_kind kind, int64_t number, int key,
                            cbl_error *err);
void cbl_placer_close(cbl_placer *placer);

/* Whether this value of --label-crs, which may be NULL, stands for pixel coordinates. */
bool cbl_means_pixels(const char *crs);
