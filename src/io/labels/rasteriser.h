/* Brings a file's polygons, lines and points onto the grid. */
#pragma once

#include "io/labels/coordinates.h"
#include "labels/rasterise.h"

/* A zeroed placer is closed. */
typedef struct {
    cbl_label_reader *reader;
    cbl_grid_mapping mapping;
    cbl_geometry shape;
    int capacity;
    double last[2]; /* the previous vertex */
    cbl_pool pool;
} cbl_rasteriser;

/* Settles what the coordinates are, with --label-crs, and the likely cause should nothing land. */
cbl_status cbl_rasteriser_open(cbl_rasteriser *rasteriser, cbl_label_reader *reader,
                               cbl_coordinates coordinates, cbl_error *err);
/* Give a feature's vertices, and then place it. `starts` marks the first of a ring or line, and a point. */
void cbl_rasteriser_add_vertex(cbl_rasteriser *rasteriser, double x, double y, bool starts);
cbl_status cbl_rasteriser_end_feature(cbl_rasteriser *rasteriser, cbl_geometry_kind kind, int64_t number,
                                      int key, cbl_error *err);
void cbl_rasteriser_close(cbl_rasteriser *rasteriser);
